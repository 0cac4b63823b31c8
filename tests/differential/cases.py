"""Seeded expressions and parameter values: mostly well-formed, with edge cases and wrong types mixed in."""

import json
import random
from dataclasses import dataclass

from chalicelib.template.versions import VERSIONS

FILES = {"f": "text\n"}
DEFAULTS = {"s": "a,b", "n": 2, "l": "x,y", "j": {"k": ["p", {"q": 1}], "0": "zero"}, "b": True}
TYPES = {"s": "string", "n": "number", "l": "comma_delimited_list", "j": "json", "b": "boolean"}
VALUE = {"k": ["p", {"q": 1}], "t": "text"}
TEXTS = ["", "a", "b", "ab", "a,b", "a b,,c", "$a $ab", "é", "東", "1", "-1", "x/y?z", " a ", "true", '["a", 2]']
ODD = [None, True, False, 0, 1, -1, 2.5, "", "a", [], {}, [1], ["a", None], {"a": 1}, [["a"]]]
QUERIES = [
    "$.data", "$.data.len()", "$.data[0]", "$.data.a", "$.data + $.data", "str($.data)", "int($.data) mod 2",
    "$.data.select($ + $)", "$.data.where($ != a)", "$.data.keys().orderBy($)", "$.data.split(',')", "7 / 2", "1 / 0",
    "{k => $.data}", "$.data = null or not $.data", "regex('[ab]+').replace($.data, '-')", "$.data =~ '^a'", "1 +",
    "range(200).sum()", "range(201).toList()", "$.data.distinct().join('+')", "max(1, 2.5)", "$.data.toUpper()",
]  # fmt: skip


@dataclass(frozen=True)
class Case:
    version: object
    expression: object
    declaration: dict | None = None  # Of the parameter `p`, in a case about parameters.
    given: dict | None = None

    def __str__(self):
        subject = [self.declaration, self.given] if self.declaration else self.expression
        return f"{self.version.date} {json.dumps(subject, ensure_ascii=False)}"

    def template(self):
        if self.declaration:
            return {self.version.key: self.version.date, "parameters": {"p": self.declaration}}
        return template_of(self.version, {"o": self.expression})


def template_of(version, outputs):
    def key(word):
        return word.title().replace("_", "") if version.cfn else word

    template = {
        version.key: version.date,
        key("parameters"): {name: {key("type"): key(TYPES[name]), key("default"): DEFAULTS[name]} for name in TYPES},
        key("resources"): {"r": {key("type"): "OS::Heat::Value", key("properties"): {"value": VALUE}}},
        key("outputs"): {name: {key("value"): expression} for name, expression in outputs.items()},
    }
    if version.cfn:
        template["Mappings"] = {"m": {"a": {"b": ["found"]}}}
    if version.condition_functions:
        template[key("conditions")] = {"on": True, "off": False}
    return template


class Generator:
    def __init__(self, rng, version):
        self.rng, self.version, self.depth = rng, version, 0

    def pick(self, *choices):
        return self.rng.choice(choices)

    def some(self, make, least=0, most=3):
        return [make() for _ in range(self.rng.randint(least, most))]

    def either(self, usual, *functions):
        """Usually the literal; sometimes a call that gives the same kind of value, or a value of any kind."""
        roll = self.rng.random()
        usable = [name for name in functions if name in self.version.functions]
        if roll < 0.08:
            return self.pick(*ODD)
        return self.call(self.pick(*usable)) if roll < 0.22 and usable and self.depth < 3 else usual

    def text(self):
        return self.either(self.pick(*TEXTS), "list_join", "str_replace", "get_param", "Fn::Join", "Ref", "if")

    def item(self):
        return self.pick(*ODD) if self.rng.random() < 0.25 else self.text()

    def items(self):
        return self.either(self.some(self.text), "str_split", "repeat", "list_concat", "filter", "Fn::Split")

    def map(self):
        return self.either({self.pick("a", "b", "ab", "$a", "$ab"): each for each in self.some(self.item)}, "map_merge")

    def path(self):
        return self.pick([], [], ["k"], ["k", 0], ["k", "1", "q"], ["k", -1], ["t", 0], [0], ["k", 5], ["k", None])

    def condition(self, depth=0):
        cfn = self.version.cfn
        name = self.pick(*self.version.condition_functions)
        if depth > 1 or self.rng.random() < 0.4:
            return self.pick("on", "off", "on", "off", True, False, self.pick(*ODD))
        if name.lower().endswith(("and", "or")):
            return {name: self.some(lambda: self.condition(depth + 1), self.pick(1, 2, 2, 2))}
        if name.lower().endswith("not"):
            return {name: [self.condition(depth + 1)] if cfn else self.condition(depth + 1)}
        if name.lower().endswith("equals"):
            return {name: [self.pick(*ODD, {"Ref" if cfn else "get_param": "n"}), self.pick(*ODD, 2, "2", 1.0)]}
        return self.call(name)

    def url(self):
        parts = {
            "scheme": self.pick("http", "", "a:b", "x"),
            "username": self.text(),
            "password": self.text(),
            "host": self.pick("h", "::1", "[::1]", "a b", ""),
            "port": self.pick(80, "8080", 65535, 0, "x", 65536, 443),
            "path": self.text(),
            "query": self.map(),
            "fragment": self.text(),
        }
        return {name: part for name, part in parts.items() if self.rng.random() < 0.5}

    def arguments(self, name):
        pick, some, text, item, items, map_ = self.pick, self.some, self.text, self.item, self.items, self.map
        if name.startswith("str_replace"):
            return {"template": pick(text(), "a b ab $a $ab"), "params": map_()}
        if name.startswith("list_concat"):
            return some(lambda: pick(items(), some(item)))
        return {
            "get_param": lambda: pick(pick(*TYPES, "nope"), [pick(*TYPES), *self.path()], ["j", *self.path()]),
            "Ref": lambda: pick(*TYPES, "nope"),
            "get_attr": lambda: ["r", "value", *self.path()],
            "Fn::GetAtt": lambda: ["r", "value"],
            "get_file": lambda: pick("f", "nope"),
            "list_join": lambda: [text(), *some(items, 1, pick(1, 2))],
            "Fn::Join": lambda: [text(), items()],
            "Fn::Replace": lambda: [map_(), text()],
            "str_split": lambda: [pick(",", ",", text()), text(), *some(lambda: pick(0, 1, "1", -1, 9, item()), 0, 1)],
            "Fn::Split": lambda: [pick(",", ",", " ", "", None), text()],
            "Fn::Select": lambda: [pick(0, "1", -1, 9, "a", item()), pick(items(), map_(), text())],
            "Fn::Base64": text,
            "Fn::FindInMap": lambda: ["m", pick("a", "a", text()), pick("b", "b", text())],
            "Fn::MemberListToMap": lambda: ["K", "V", some(self.member, 1, 6)],
            "digest": lambda: [pick("md5", "SHA1", "sha256", "sha512", "nope"), text()],
            "repeat": lambda: {
                "for_each": {key: pick(items(), items(), map_()) for key in pick(["a"], ["$a"], ["a", "b"])},
                "template": pick(text(), map_(), items()),
                **pick({}, {}, {"permutations": pick(False, False, True, "no")}),
            },
            "map_merge": lambda: some(map_),
            "map_replace": lambda: [map_(), {key: map_() for key in some(lambda: pick("keys", "values"))}],
            "filter": lambda: [pick(items(), some(item)), pick(items(), some(item))],
            "contains": lambda: [item(), pick(some(item), items(), text())],
            "make_url": self.url,
            "yaql": lambda: {"expression": pick(*QUERIES), "data": pick(text(), items(), map_())},
            "if": lambda: [self.condition(), item(), *some(item, pick(0, 1, 1), 1)],
            "Fn::If": lambda: [self.condition(), item(), item()],
        }[name]()

    def member(self):
        return f".member.{self.pick(0, 0, 1)}.{self.pick('K', 'V')}={self.pick(*TEXTS)}"

    def call(self, name):
        self.depth += 1
        args, roll = self.arguments(name), self.rng.random()
        self.depth -= 1
        if roll < 0.03:
            args = self.pick(*ODD)
        elif roll < 0.06 and isinstance(args, list):
            args = self.pick(args[:-1], [*args, "a"])
        return {name: args}


# Their values differ from stack to stack, or need an owner or a cloud.
_NOT_COMPARABLE = ("get_resource", "resource_facade", "Fn::ResourceFacade", "Fn::GetAZs")


def expressions(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        version = rng.choice([*VERSIONS, *[VERSIONS[-1]] * 8])
        # One in twenty comes from another version, where it may be data or may have been removed.
        source = rng.choice(VERSIONS[2:]) if rng.random() < 0.05 else version
        name = rng.choice([name for name in source.functions if name not in _NOT_COMPARABLE])
        yield Case(version, Generator(rng, source).call(name))


GIVEN = {
    "string": [*TEXTS, 1, 1.10, True, ["a"], {"a": None}],
    "number": ["1", " 2 ", "08", "1e2", "0x10", "1_000", "-0.0", "٣", "nan", "", "a", 3, 2.5, -4, True, [1]],
    "boolean": ["true", "False", " yes ", "ON", "t", "n", "1", "2", "", "maybe", 0, 1, 1.0, True, []],
    "comma_delimited_list": [*TEXTS, ",", [], ["a", "b"], [1, None, {"a": True}], ["a,b"], 1, {"a": 1}],
    "json": ["", "{}", '{"b": 1, "a": "é"}', "[1]", "null", "1", '"a"', "{a: 1}", "a", {"a": [1]}, [], 0, True],
}
CONSTRAINTS = {
    "length": [{"min": 1}, {"max": 2}, {"min": "1", "max": 1}, {}, {"min": 1.5}],
    "range": [{"min": 1, "max": 3}, {"max": "2.5"}, {"min": None}, {"least": 1}],
    "modulo": [{"step": 2, "offset": 1}, {"step": -2, "offset": 0}, {"step": 2, "offset": 2}, {"step": 2}],
    "allowed_values": [["a", "b", "ab"], [1, "2", 2.5], [True], [], "a"],
    "allowed_pattern": ["[a-z]*", "a|ab", "(?=.*b).+", "\\w", 1],
}
FITTING = {
    "string": ["length", "allowed_values", "allowed_pattern"],
    "number": ["range", "modulo", "allowed_values"],
    "boolean": ["allowed_values"],
    "comma_delimited_list": ["length", "allowed_values"],
    "json": ["length"],
}
CUSTOM = {
    "ip_addr": ["10.0.0.1", "::1", "10.1", "010.0.0.1", "10.0.0.256", " 10.0.0.1", "fe80::1%1", ""],
    "net_cidr": ["10.0.0.0/24", "10.0.0.1/24", "10.0.0.0", "10/8", "::/0", "10.0.0.0/33", "10.0.0.0/255.0.0.0", ""],
    "ip_or_cidr": ["10.0.0.1", "10.0.0.0/8", "a", ""],
    "mac_addr": ["fa:16:3e:0:0:1", "FA-16-3E-00-00-01", "fa16.3e00.0001", "fa163e000001", "fa:16:3e:00:00", ""],
    "dns_name": ["a.b", "A.b.", "a_b", "-a", "a..b", "a.1", "a.1.", "1", "x" * 64, ""],
    "rel_dns_name": ["a.b", "a.", ""],
    "dns_domain": ["a.b.", "a.b", "."],
    "iso_8601": ["2030-01-02", "2030-01-02T03:04:05+01:00", "2030", "2030-02-30", "noon", ""],
    "expiration": ["2999-01-01T00:00:00Z", "2001-01-01", ""],
    "cron_expression": ["* * * * *", "*/5 1-3 l jan mon#2", "@daily", "60 * * * *", "* * * *", "0 0 * * 7 30", ""],
    "timezone": ["UTC", "Asia/Tokyo", "Mars/Olympus", ""],
    "json_string": ["[1]", "[1", ""],
    "nope": ["a"],
}


def parameter_cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        kind, roll = rng.choice(list(GIVEN)), rng.random()
        declaration, value = {"type": kind}, rng.choice(GIVEN[kind])
        if roll < 0.25:
            name = rng.choice(list(CUSTOM))
            declaration = {"type": "string", "constraints": [{"custom_constraint": name}]}
            value = rng.choice(CUSTOM[name])
        elif roll < 0.6:
            name = rng.choice(FITTING[kind] if rng.random() < 0.9 else list(CONSTRAINTS))
            declaration["constraints"] = [{name: rng.choice(CONSTRAINTS[name])}]
        if rng.random() < 0.3:
            yield Case(VERSIONS[-1], {"get_param": "p"}, declaration | {"default": value}, {})
        else:
            yield Case(VERSIONS[-1], {"get_param": "p"}, declaration, {"p": value})
