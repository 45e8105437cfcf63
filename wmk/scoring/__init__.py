"""Token values to scores and p-values, and the repetition tracker."""
