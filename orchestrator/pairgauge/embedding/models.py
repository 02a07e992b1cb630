"""Pretrained models. Importing this needs the `models` extra."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoImageProcessor, AutoModel
from transformers.utils import logging

from pairgauge.arrays import Floats
from pairgauge.embedding.pictures import as_shown
from pairgauge.errors import InputError

_BATCH = 16


def embed_texts(texts: Sequence[str], name: str, progress: bool) -> Floats:
    from sentence_transformers import SentenceTransformer

    with _loading_bars(progress):
        model = _load(SentenceTransformer, name, "text")
    if not hasattr(getattr(model, "tokenizer", None), "vocab_size"):
        raise InputError(f"{name} is not a model for text. Name a sentence model.")
    vectors = model.encode(list(texts), batch_size=_BATCH, show_progress_bar=progress)
    return _unit_length(vectors)


def embed_pictures(paths: Sequence[str], name: str, progress: bool) -> Floats:
    with _loading_bars(progress):
        processor = _load(AutoImageProcessor.from_pretrained, name, "pictures")
        model = _load(AutoModel.from_pretrained, name, "pictures").float()
    # Raters see the whole picture, so it is scaled to the size that the crop would have had.
    crops = getattr(processor, "do_center_crop", False)
    whole = {"do_center_crop": False, "size": dict(processor.crop_size)} if crops else {}
    vectors = []
    with tqdm(total=len(paths), unit="picture", disable=not progress) as bar:
        for start in range(0, len(paths), _BATCH):
            pictures = [as_shown(Path(path)) for path in paths[start : start + _BATCH]]
            with torch.inference_mode():
                pixels = processor(images=pictures, return_tensors="pt", **whole)
                vectors.append(_pooled(model, pixels).flatten(1).numpy())
            bar.update(len(pictures))
    return _unit_length(np.concatenate(vectors))


def _pooled(model: Any, pixels: Any) -> Any:
    if hasattr(model, "get_image_features"):  # CLIP and its like, which also read text.
        return model.get_image_features(**pixels).pooler_output
    output = model(**pixels)
    if not hasattr(getattr(model, "embeddings", None), "cls_token"):
        return output.pooler_output
    # The class token and the mean patch together predict people better than the token alone.
    tokens = output.last_hidden_state
    both = torch.stack([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)
    return torch.nn.functional.normalize(both, dim=2)


@contextmanager
def _loading_bars(shown: bool) -> Iterator[None]:
    """The libraries have one switch for the whole process, so it is put back."""
    with ExitStack() as undo:
        if not shown and logging.is_progress_bar_enabled():
            logging.disable_progress_bar()
            undo.callback(logging.enable_progress_bar)
        yield


def _load(load: Callable[..., Any], name: str, content: str) -> Any:
    try:
        return load(name, trust_remote_code=False)
    except Exception as error:  # The hub, the network and each file format raise their own kinds.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load {name} as a model for {content}. Give its name on the Hugging Face hub, "
            f"which needs the network once, or a folder that holds it. The library says: {reason}"
        ) from error


def _unit_length(vectors: Any) -> Floats:
    exact = np.asarray(vectors, dtype=float)
    return np.asarray(exact / np.linalg.norm(exact, axis=1, keepdims=True))
