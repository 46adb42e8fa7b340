"""Use the pixels that a model has just decoded, since decoding takes as long as the model does."""

from odexp.imaging.frames import View
from odexp.imaging.photograph import FilePhotograph, Photograph

_COARSEST_WIDTH = 600


class RememberingPhotograph(FilePhotograph):
    """A photograph that keeps the last view that was decoded from it."""

    last_view: View | None = None

    def decode(self, max_step: float = 1) -> View:
        self.last_view = super().decode(max_step)
        return self.last_view


def any_view(photograph: Photograph) -> View:
    """Return the whole photograph at the scale at which it was last decoded, or else at one that is quick."""
    if isinstance(photograph, RememberingPhotograph) and photograph.last_view is not None:
        return photograph.last_view
    return photograph.decode(max(photograph.size) / _COARSEST_WIDTH)
