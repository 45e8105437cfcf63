"""Prompts to marked text. All but llama.cpp's processor needs the torch extra."""
