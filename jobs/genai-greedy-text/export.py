"""Exports distilgpt2 and its tokenizer once, for every cell."""

from openvino import save_model
from openvino_tokenizers import convert_tokenizer
from optimum.intel import OVModelForCausalLM
from transformers import AutoTokenizer

NAME = "distilbert/distilgpt2"

model = OVModelForCausalLM.from_pretrained(NAME, export=True, compile=False, load_in_8bit=False)
model.half().save_pretrained("distilgpt2")
tokenizer, detokenizer = convert_tokenizer(AutoTokenizer.from_pretrained(NAME), with_detokenizer=True)
save_model(tokenizer, "distilgpt2/openvino_tokenizer.xml")
save_model(detokenizer, "distilgpt2/openvino_detokenizer.xml")
