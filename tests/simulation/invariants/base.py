"""The moments at which an invariant may look."""


class Invariant:
    def __init__(self, story):
        self.story, self.history, self.ledger, self.damages = story, story.history, story.ledger, story.damages
        self.time = story.world.time

    def requested(self, stack, request):
        """The API has stored a request."""

    def alarmed(self, stack, name):
        """An alarm is about to be sent to the resource of that name."""

    def discarded(self, stack, snapshot):
        """The user is about to delete a snapshot."""

    def made_by_hand(self, thing):
        """The user has made an object, to import it."""

    def reported(self, stack, event):
        """An event has been stored. The history does not have it yet."""

    def began(self, stack, operation):
        """That event was the start of a root's operation."""

    def ended(self, stack, operation):
        """That event was its end."""

    def lost(self, thing, how):
        """A call of Latent's has had an object "deleted" or "erased"."""

    def saw_health(self, stack, health):
        """The API has given this as the stack's health."""

    def rested(self, stack):
        """The user has found that no driver has work on the stack."""

    def finished(self):
        """Every stack has been deleted."""

    def owned(self, stack, *kinds):
        """The objects that the stack has reported made and not deleted, whether or not the cloud still has them."""
        held = self.history.custody.items()
        return [thing for thing, each in held if each.stack is stack and (not kinds or thing.kind in kinds)]

    def may_be_retained(self, thing):
        designs = [design for stack in self.history.stacks.values() for design in stack.designs]
        retained = bool(thing.place) and any(design.retains(thing.kind, thing.place) for design in designs)
        return retained or thing.place == "spare"  # An import that is undone lets go.
