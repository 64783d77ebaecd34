"""Greedy decoding has one right answer, so every release should print the same text."""

import openvino_genai

pipeline = openvino_genai.LLMPipeline("distilgpt2", "GPU")
for prompt in ("The capital of France is", "Once upon a time"):
    print(prompt, repr(pipeline.generate(prompt, max_new_tokens=16, do_sample=False)))
