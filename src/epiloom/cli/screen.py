"""epiloom-screen."""

from epiloom.cli.rounds import apply, finish, fit, learn, survey, train
from epiloom.cli.task import executable

main = executable("Build a screen's reference, and score samples.", survey, learn, fit, train, apply, finish)
