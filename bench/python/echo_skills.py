import message

from skillmesh import skill

echo = skill(message.echo)
