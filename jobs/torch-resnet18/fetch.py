"""Downloads the weights once, for every cell."""

from huggingface_hub import hf_hub_download

hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", local_dir=".")
