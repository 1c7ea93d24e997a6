"""epiloom-screen."""

from epiloom.commands.rounds import apply, finish, fit, learn, survey, train
from epiloom.commands.task import executable

main = executable("Build a screen's reference, and score samples.", survey, learn, fit, train, apply, finish)
