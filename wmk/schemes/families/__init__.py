"""What related schemes share."""
