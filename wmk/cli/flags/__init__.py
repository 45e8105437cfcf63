"""The groups of flags that commands share. A command takes each group as one dataclass."""
