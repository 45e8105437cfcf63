"""Prints the requests whose completions fitted the Bayesian parameters that wmk ships."""

import json

FORMS = [
    "Write a short story about {}.",
    "Explain {} to a newcomer.",
    "Write a blog post about {}.",
    "Write a letter to a colleague about {}.",
    "Argue for spending more on {}.",
    "Describe a day spent with {}.",
    "Write a magazine article on the future of {}.",
    "Give advice to someone curious about {}.",
]
TOPICS = (
    "beekeeping, glaciers, night trains, pottery, city parks, telescopes, folk music, sailing, "
    "public libraries, wind farms, bread baking, old bridges, bird migration, radio drama, "
    "mountain rescue, tea, typography, river ferries, board games, mushrooms, weather forecasts, "
    "puppet theatre, clocks, orchards, sign language, caves, bicycles, museums, knitting, "
    "satellites, fishing villages, street art"
)

for topic in TOPICS.split(", "):
    for form in FORMS:
        print(json.dumps({"prompt": form.format(topic)}))
