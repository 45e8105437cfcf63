"""Text files whose words stand between commands or times."""
