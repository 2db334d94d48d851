"""Making the renderings that visits lack."""

from collections.abc import Callable, Sequence

from revoir.api.base import Topic
from revoir.model.errors import BadInputError
from revoir.renderer.jobs import RenderedVisit as RenderedVisit
from revoir.renderer.jobs import has_browser, render_opened, render_pages, renderable


class PageRendering(Topic):
    def render(
        self,
        where: str | None = None,
        on_rendered: Callable[[RenderedVisit], None] = lambda _: None,
        *,
        urls: Sequence[str] = (),
    ) -> list[RenderedVisit]:
        """Makes the renderings that visits lack, by running their stored bytes in a headless browser with no network.

        Imported pages are run too. One that fell short before is tried again only if its visit has gained components.
        """
        if urls and where is not None:
            raise BadInputError("name the pages either by URL or with --where.")
        named = sorted({self._page_id(url) for url in ([urls] if urls and isinstance(urls, str) else urls)})
        results = []
        for result in render_pages(self.user, named or self._archive.pages.ids(self._filter(where))):
            results.append(result)
            on_rendered(result)
        return results

    def renders_on_opening(self, visit_id: int) -> bool:
        """Whether the viewer is to ask for a rendering of this visit."""
        is_wanted = self.user.settings().render and not self._archive.is_read_only
        return is_wanted and renderable(self._archive, visit_id) is not None and has_browser()

    def render_visit(self, visit_id: int) -> str | None:
        """Renders one visit ahead of all others, if it lacks that. Gives the reason if its source stays the default."""
        return render_opened(self.user, visit_id)
