from django.contrib.auth.models import Group, User

Group.objects.bulk_create(Group(name=name) for name in ("Gardeners", "Surveyors", "Volunteers"))
User.objects.bulk_create(User(username=f"gardener{number}", email=f"{number}@example.org") for number in range(40))
