"""Modules of the kinds that users bring. Importing this needs PyTorch."""

import torch
from torch import nn


class Tiny(nn.Sequential):
    def __init__(self, outputs=2, activation=None):
        layers = nn.Conv2d(3, 8, 4, 4), nn.BatchNorm2d(8), activation or nn.ReLU(), nn.Conv2d(8, 8, 5, padding=2)
        super().__init__(*layers, nn.ReLU(), nn.Dropout2d(0.05), nn.Conv2d(8, outputs, 1))


class Named(Tiny):
    def forward(self, image):
        return {"aux": image, "out": super().forward(image)}


class DeeplySupervised(Tiny):
    def forward(self, image):
        logits = super().forward(image)
        return logits, nn.functional.avg_pool2d(logits, 2)


class Backbone(nn.Module):
    def __init__(self):
        super().__init__()
        self.fine, self.coarse = nn.Conv2d(3, 8, 4, 4), nn.Conv2d(8, 12, 2, 2)

    def forward(self, image):
        fine = self.fine(image.view(-1).view_as(image))
        return [fine, self.coarse(fine)]


class Classifier(Tiny):
    def forward(self, image):
        return super().forward(image).mean((2, 3))


class ThroughNumPy(Tiny):
    def forward(self, image):
        return super().forward(image) + float(image.detach().numpy().max())


class Fixed(nn.Module):
    """Answers with the given logit for each class, everywhere."""

    def __init__(self, logits):
        super().__init__()
        self.logits = torch.tensor(logits)

    def forward(self, image):
        return self.logits[None, :, None, None].expand(len(image), -1, 4, 4)
