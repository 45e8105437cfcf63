"""What a model wrote in one turn, in the forms that APIs and logs have in common."""
