import json
from pathlib import Path

from django.core.management import call_command
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.partner.models import Partner

plants, nursery = ProductClass.objects.create(name="Plant"), Partner.objects.create(name="Nursery")
shelves = [create_from_breadcrumbs(f"Ferns > {name}") for name in ("Hardy", "Tender")]
products = []
for number, article in enumerate(json.loads(Path("articles.json").read_text())):
    description = "".join(f"<p>{text}</p>" for text in article["paragraphs"])
    product = Product.objects.create(title=article["title"], description=description, product_class=plants)
    product.categories.add(shelves[number % 2])
    product.images.create(original=Path(article["picture"]).name)
    product.stockrecords.create(partner=nursery, partner_sku=str(number), price=6 + number, num_in_stock=50)
    product.recommended_products.add(*products[-4:])
    products.append(product)
call_command("rebuild_index", interactive=False)
