"""The parts of a `Search`: what was asked, what was taught, and one round's answer."""
