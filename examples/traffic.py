"""Prints the requests behind the gate walk-through's logs: four kinds, at two temperatures."""

import json
import random

TOPICS = (
    "beekeeping, glaciers, night trains, pottery, city parks, telescopes, folk music, sailing, "
    "public libraries, wind farms, bread baking, old bridges, bird migration, radio drama, tea, "
    "typography, river ferries, board games, mushrooms, clocks, orchards, caves, bicycles, museums"
)
THINGS = (
    "books, orders, invoices, students, flights, recipes, songs, hotels, parcels, tickets, "
    "sensors, players, films, plants, customers, meetings, cars, lamps, rooms, payments, "
    "articles, photos, shops, tasks"
)
FORMS = {
    "chat": (
        "Explain {topic} to a teenager.",
        "How do I get started with {topic}?",
        "Write an email inviting a friend to a talk on {topic}.",
        "Suggest a weekend plan around {topic}.",
        "Why do people care about {topic}?",
    ),
    "code": (
        "Write a Python function that sorts a list of {things} by name.",
        "Write a SQL query that counts {things} per month.",
        "Write a JavaScript function that removes duplicate {things} from an array.",
        "Write a Python class that stores {things}.",
        "Write a Python function that reads {things} from a CSV file.",
    ),
    "json": (
        "Return only a JSON array of three {things} with id, name and date.",
        "Return a JSON config for a service that tracks {things}.",
        "Return only JSON with the fields title, summary and tags for an article on {topic}.",
        "Return a JSON schema for a table of {things}.",
    ),
    "short": (
        "In one sentence, what is good about {topic}?",
        "Give me a title for a book on {topic}.",
    ),
}

requests = [
    {
        "id": f"{kind}/{temperature}",
        "prompt": form.format(topic=topic, things=things),
        "temperature": temperature,
    }
    for kind, forms in FORMS.items()
    for form in forms
    for topic, things in zip(TOPICS.split(", "), THINGS.split(", "), strict=True)
    for temperature in (0.2, 0.7)
]
random.Random(0).shuffle(requests)
for number, request in enumerate(requests[:520]):
    print(json.dumps(request | ({"watermark": False} if number >= 440 else {})))
