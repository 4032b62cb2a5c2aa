"""Published vision, text and speech models as ONNX files, with an input for each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Sample = dict[str, NDArray[Any]]
TOKENS = 128


def image(seed: int = 0) -> Sample:
    """Smooth noise, which has more of a photograph's statistics than white noise has."""
    coarse = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(seed))
    return {"image": torch.nn.functional.interpolate(coarse, size=224, mode="bicubic").numpy()}


def sentence(seed: int = 0) -> Sample:
    ids = np.random.default_rng(seed).integers(1000, 20000, (1, TOKENS))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def sound(seed: int = 0) -> Sample:
    return {"features": np.random.default_rng(seed).uniform(-1, 1, (1, 80, 3000)).astype("f")}


def transcript(seed: int = 0) -> Sample:
    random = np.random.default_rng(seed)
    encoded = random.standard_normal((1, 1500, 384)).astype("f")
    return {"ids": random.integers(0, 50000, (1, 9)), "encoded": encoded}


class Wrapped(torch.nn.Module):
    """A model called in some way of ours, with tensors in and out."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def from_timm(name: str, pretrained: bool = True) -> torch.nn.Module:
    import timm

    torch.manual_seed(0)
    model: torch.nn.Module = timm.create_model(name, pretrained=pretrained)
    if not pretrained:  # the statistics of its batch norms, without which the signal dies out
        with torch.no_grad():
            for seed in range(20):
                model(torch.from_numpy(image(seed)["image"]))
    return model


def from_transformers(kind: str, name: str, call: Callable[..., Any]) -> torch.nn.Module:
    import transformers

    model = getattr(transformers, kind).from_pretrained(name, attn_implementation="eager")
    return Wrapped(model.float(), call)


def vit() -> torch.nn.Module:
    name = "google/vit-base-patch16-224"
    return from_transformers("ViTForImageClassification", name, lambda m, x: m(x).logits)


def whisper_encoder() -> torch.nn.Module:
    return from_transformers("WhisperModel", "openai/whisper-tiny", lambda m, x: m.encoder(x)[0])


def whisper_decoder() -> torch.nn.Module:
    def call(model: Any, ids: torch.Tensor, encoded: torch.Tensor) -> Any:
        mask = torch.ones_like(ids)  # without one, it uses an op that torch cannot export
        return model.decoder(ids, mask, encoded, use_cache=False)[0]

    return from_transformers("WhisperModel", "openai/whisper-tiny", call)


def detector() -> torch.nn.Module:
    """torchvision's SSDlite with seeded weights: top-k, NMS and shapes that depend on the data."""
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large

    torch.manual_seed(0)
    model = ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None, num_classes=4)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        images = torch.cat([torch.from_numpy(image(seed)["image"]) for seed in range(8)])
        model.head(list(model.backbone(model.transform(list(images))[0].tensors).values()))
    model.detections_per_img = 20
    return Wrapped(model, lambda m, x: tuple(m([x[0]])[0].values()))


# A file on the hub, or what makes the model. MobileNetV2 has seeded weights.
MODELS: dict[str, tuple[str | Callable[[], torch.nn.Module], Callable[[int], Sample]]] = {
    "resnet18": (lambda: from_timm("resnet18.a1_in1k"), image),
    "resnet50": (lambda: from_timm("resnet50.a1_in1k"), image),
    "mobilenetv2": (lambda: from_timm("mobilenetv2_100", pretrained=False), image),
    "vit": (vit, image),
    "minilm": ("onnx/model.onnx", sentence),
    "minilm-int8": ("onnx/model_quantized.onnx", sentence),
    "whisper-encoder": (whisper_encoder, sound),
    "whisper-decoder": (whisper_decoder, transcript),
    "detector": (detector, image),
}
TIMED_MODELS = ["resnet18", "resnet50", "mobilenetv2", "vit", "minilm"]


def sample_for(name: str, seed: int = 0) -> Sample:
    return MODELS[name][1](seed)


def write_list(name: str, seeds: range, path: Path) -> None:
    lines = []
    for seed in seeds:
        sample = sample_for(name, seed)
        for key, values in sample.items():
            np.save(path.parent / f"{key}{seed}.npy", values)
        lines.append(" ".join(f"{key}:={key}{seed}.npy" for key in sample))
    path.write_text("\n".join(lines))


def shape_options(sample: Sample) -> list[str]:
    return [f"--shape={key}={'x'.join(map(str, x.shape))}" for key, x in sample.items()]


def export(name: str, folder: Path) -> Path:
    source = MODELS[name][0]
    if isinstance(source, str):
        return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", source))
    path = folder / f"{name}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        sample = sample_for(name)
        inputs = tuple(map(torch.from_numpy, sample.values()))
        partial = path.with_suffix(".partial")
        torch.onnx.export(
            source().eval(),
            inputs,
            partial,
            input_names=list(sample),
            opset_version=17,
            dynamo=False,
        )
        partial.rename(path)
    return path
