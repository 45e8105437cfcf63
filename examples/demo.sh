#!/bin/sh
# Generates a marked and an unmarked story, and tells them apart.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export WMK_KEY=42

prompt="Write a story about a lighthouse."
echo "Writing two stories with a small model, which is downloaded on first use..."
wmk generate "$prompt" --seed 1 --max-new-tokens 120 > marked.txt
wmk generate "$prompt" --seed 1 --max-new-tokens 120 --no-watermark > unmarked.txt

printf '\n--- marked.txt\n%s\n\n' "$(cat marked.txt)"
wmk detect marked.txt --expect watermarked
printf '\n--- unmarked.txt\n%s\n\n' "$(cat unmarked.txt)"
wmk detect unmarked.txt --expect unwatermarked
