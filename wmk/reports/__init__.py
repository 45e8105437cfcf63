"""Results to the terminal, JSON, SARIF, JUnit and HTML."""
