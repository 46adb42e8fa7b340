"""The finder of a trained network, as a locator for other methods."""

from dataclasses import dataclass
from typing import cast

from odexp.core.errors import SettingError
from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.detectors.network.detector import Network
from odexp.detectors.pretrained import Pretrained


@dataclass(kw_only=True, eq=False)
class PretrainedFinder(Pretrained):
    """Answer with a circle where a trained network's finder sees the disc. It needs neither training nor PyTorch.

    It always gives its best guess. The network's outliner is left out, so a segmenter gets no help from that.

    Parameters
    ----------
    model : str
        "shipped", or the path of a file of `detector=network`. On the command line it may also name a run.

    Examples
    --------
    >>> import skimage.data
    >>> (found,) = PretrainedFinder().fit([]).predict([skimage.data.retina()])
    >>> found.eye, found.cup
    ('left', None)
    """

    def detect(self, sample: Sample) -> Detection:
        return cast(Network, self.model_).locate(sample)

    def _load(self) -> Network:
        network = super()._load()
        if not isinstance(network, Network):
            raise SettingError(f"locator.model={self.model} is not a model of detector=network")
        network.outliners_ = []
        network.finds_ = ("disc", "fovea") if "fovea" in network.finds_ else ("disc",)
        return network
