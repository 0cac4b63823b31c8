"""What a validation or a preview finds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chalicelib.engine.state.decisions import Change
from chalicelib.engine.state.lookups import Lookup
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.versions import Version
from chalicelib.resources.context import Context, Outlook
from chalicelib.resources.words import Verb
from chalicelib.template.controls import Controls, Place
from chalicelib.template.problems import Problem
from chalicelib.template.template import Template


@dataclass
class Entry:
    """What would become of one resource."""

    change: Change
    stack: Stack
    version: Version  # For a replacement, the new one.
    path: tuple[str, ...]  # Resources' names from the root down.
    # By property: its value before and after, with hidden values masked. Either may be or hold UNKNOWN.
    differences: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    forced_by: list[str] = field(default_factory=list)  # The properties that force the replacement.
    why: str = ""  # The cause in words, which may be something other than a property.
    follows: list[str] = field(default_factory=list)  # Resources that it uses, and that change too.
    replaces: Version | None = None
    retained: bool = False  # The object that goes stays in the cloud.
    loses_data: bool = False
    moved_from: tuple[str, ...] | None = None  # The path of the resource whose object it takes over.
    suggestion: tuple[str, ...] | None = None  # The path of one that is deleted, and that this one is like.
    imported: str | None = None  # The id of the object that it takes over. `differences` are then from that.
    erases: bool = False
    takes_over: list[str] = field(default_factory=list)  # In words, each fact that passes to it uninterrupted.
    interrupted: list[str] = field(default_factory=list)  # In words, what it is without for a while, and for whom.


@dataclass
class Question:
    """A look-up that the preview had no answer to."""

    lookup: Lookup
    where: Problem  # With an empty message.
    secret: bool = False  # The answer must not quote the name.
    is_id: bool = False  # The template gave an id, so the answer only shows that it exists.


@dataclass
class Enquiry:
    """A step whose outcome the preview would like. It only reads, and only the cloud or the store can answer."""

    version: Version
    verb: Verb
    region: str
    context: Context


@dataclass(frozen=True)
class Wish:
    """A resource that a template names."""

    builtin: str
    nests: bool
    controls: Controls
    template: Template
    written: bool  # Its `moved_from` is in that template, and not in the environment.


@dataclass(frozen=True)
class Added:
    """An entry that someone has added to an object."""

    path: tuple[str, ...]
    what: str
    key: str
    removed: bool


@dataclass
class Report:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    slips: list[Problem] = field(default_factory=list)  # The API lets these pass, and the command does not.
    outlooks: dict[str, Outlook] = field(default_factory=dict)  # By version.
    entries: list[Entry] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)  # By the look-up's key.
    types: dict[str, Problem] = field(default_factory=dict)  # Each built-in type in use, and its first place.
    resources: int = 0
    contested: dict[str, Problem] = field(default_factory=dict)  # As in `Foresight`, each with its warning.
    passed_on: set[str] = field(default_factory=set)
    moved: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By version: the path that it had.
    reached: bool = False  # It got as far as the resources.
    partial: bool = False  # A nested stack's template is not yet known, so `types` may lack some.
    destroyed: set[str] = field(default_factory=set)  # The stored versions whose data would be deleted or erased.
    deleted: set[str] = field(default_factory=set)  # The stored versions that would be deleted or let go.
    undecided: set[str] = field(default_factory=set)  # The versions that are stacks of a template not yet known.
    additions: dict[str, list[Added]] = field(default_factory=dict)  # By version.
    enquiries: dict[str, Enquiry] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)  # The root's, secrets and all. One with a fault is absent.
    # For an itinerary: every resource, and each stack whose template was bound.
    wishes: dict[Place, Wish] = field(default_factory=dict)
    bound: set[Place] = field(default_factory=set)
    uncompared: dict[Place, str] = field(default_factory=dict)  # Why an object that is to be read has not been.
