import pytest

from chalicelib.template.problems import Problem, TemplateError
from chalicelib.template.reader import read
from chalicelib.template.syntax import FUNCTIONS, SAME_AS
from chalicelib.template.unknown import UNKNOWN
from chalicelib.template.versions import VERSIONS, find_version
from tests.template.kit import Built, evaluate, refusal

PARAMETERS = {
    "tree": {"type": "json", "default": {"a": [1, {"b": "x"}]}},
    "later": {"type": "string"},
    "secret": {"type": "string", "hidden": True, "default": "hunter2,tiger"},
}


def value(text, version="wallaby", **options):
    mappings = {"Mappings": {"m": {"k": {"v": 7}}}}
    sections = mappings if version == "cfn" else {"parameters": PARAMETERS}
    return evaluate(read(text).data, version, files={"f": "content"}, **sections, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("get_param: [tree, a, '1', b]", "x"),
        ("get_param: [tree, nowhere]", ""),
        ("get_param: OS::stack_name", "web"),
        ("get_resource: r", "r-id"),
        ("get_attr: [r, ips, -1]", "10.0.0.2"),
        ("get_attr: [r, ips, '1']", None),
        ("get_attr: [r]", Built.ATTRIBUTES),
        ("get_file: f", "content"),
        ("resource_facade: metadata", {"asked": "metadata"}),
        ("list_join: [-, [a, null], null, [{b: 1, a: 2}]]", 'a--{"a": 2, "b": 1}'),
        ("str_replace: {template: $a $ab $b, params: {$a: $b, $ab: true, $b: [1]}}", "$b True [1]"),
        ("str_split: [',', 'a,b', '-1']", "b"),
        ("str_split: [',', null]", None),
        ("digest: [MD5, abc]", "900150983cd24fb0d6963f7d28e17f72"),
        ("repeat: {for_each: {X: [a, b], Y: {c: 1}}, template: {X: Y}}", [{"a": "c"}, {"b": "c"}]),
        ("repeat: {for_each: {X: [a, b], Y: [c, d]}, template: XY, permutations: false}", ["ac", "bd"]),
        ("map_merge: [{a: 1, b: 1}, null, {a: 2}]", {"a": 2, "b": 1}),
        ("map_replace: [{a: x, b: [y]}, {keys: {a: c}, values: {x: z}}]", {"c": "z", "b": ["y"]}),
        ("list_concat: [[1], null, [1]]", [1, 1]),
        ("list_concat_unique: [[{a: 1}, 2], [{a: 1}, '2']]", [{"a": 1}, 2, "2"]),
        ("filter: [[1, [2]], [1, 2, [2]]]", [2]),
        ("contains: [ell, hello]", True),
        ("make_url: {scheme: http, host: '::1', port: 80, path: a b, query: {q: x/y}}", "http://[::1]:80/a%20b?q=x/y"),
        ("make_url: {username: a@b, password: 'p:', host: h}", "//a%40b:p%3A@h"),
        ("yaql: {expression: $.data.select($ * 2).sum(), data: [1, 2]}", 6),
        ("yaql: {expression: \"regex('(a+)').replace($.data, '<\\\\\\\\1>')\", data: baab}", "b<aa>b"),
        ("yaql: {expression: \"$.data =~ 'a+' and not $.data.matches('c')\", data: baab}", True),
        ("yaql: {expression: '$.data.orderBy($).thenBy(1).memorize().distinct()', data: [2, 1, 2]}", [1, 2]),
        ("if: [{equals: [1, 1.0]}, a, {get_resource: missing}]", "a"),
        ("[{if: [false, a]}, {k: {if: [false, a]}}, {if: [true, {if: [false, a]}]}]", [{}]),
        ("if: [false, a]", None),
        ("{get_param: tree, other: key}", {"get_param": "tree", "other": "key"}),
    ],
)
def test_value(text, expected):
    assert value(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ref: r", "r-id"),
        ("Ref: AWS::StackId", "arn:openstack:heat::proj:stacks/web/1234"),
        ("Fn::GetAtt: [r, info]", {"size": 3}),
        ("Fn::FindInMap: [m, k, v]", 7),
        ("Fn::GetAZs: ''", ["nova"]),
        ("Fn::Base64: text", "text"),
        ("Fn::Select: ['1', '[\"a\", \"b\"]']", "b"),
        ("Fn::Select: [5, [a]]", ""),
        ("Fn::Join: ['+', {'Fn::Split': [',', 'a,b']}]", "a+b"),
        ("Fn::Replace: [{$a: 1}, $a$a]", "11"),
        ("Fn::MemberListToMap: [K, V, [.member.0.K=a, .member.0.V=b=c, .member.1.K=d]]", {"a": "b=c"}),
        ("Fn::ResourceFacade: UpdatePolicy", {"asked": "update_policy"}),
        ("Fn::If: [{'Fn::Not': [{'Fn::Or': [false, {'Fn::Equals': [1, 2]}]}]}, a, b]", "a"),
    ],
)
def test_cloudformation_value(text, expected):
    assert value(text, "cfn") == expected


@pytest.mark.parametrize(
    ("text", "version", "complaint"),
    [
        ("list_join: [',', [1]]", "wallaby", "Items to join must be string, map or list not 1"),
        ("list_join: [',', [[a]]]", "2015-04-30", "Items to join must be strings"),
        ("list_join: [',', [a], [b]]", "2015-04-30", 'Incorrect arguments to "list_join"'),
        ("str_replace: {template: a, params: {a: [1]}}", "2015-04-30", "2015-10-15 or later"),
        ("str_replace_strict: {template: a, params: {b: 1}}", "ocata", "not found in the template: b"),
        ("str_replace_vstrict: {template: a, params: {a: ''}}", "pike", "empty value for param a"),
        ("str_split: [',', 'a,b', 2]", "pike", "between 0 and 1"),
        ("get_attr: [r]", "2015-04-30", 'Incorrect arguments to "get_attr"'),
        ("repeat: {for_each: {X: {a: 1}}, template: X}", "2016-04-08", "must be lists"),
        ("if: [true, a]", "rocky", 'Incorrect arguments to "if"'),
        ("if: [nope, a, b]", "rocky", 'Invalid condition "nope"'),
        ("if: [{get_resource: r}, a, b]", "rocky", "invalid in this context"),
        ("Fn::Join: ['', []]", "2014-10-16", "not supported in this version of HOT"),
        ("map_replace: [{a: 1, b: 2}, {keys: {a: b}}]", "pike", "collides"),
        ("make_url: {hots: a}", "pike", 'Did you mean "host"?'),
        ("make_url: {port: 65536}", "pike", "1-65535"),
        ("yaql: {expression: '1 +'}", "pike", "Bad expression"),
        ("get_param: tere", "pike", 'Did you mean "tree"?'),
        ("Fn::FindInMap: [m, k, w]", "cfn", 'no entry "w"'),
    ],
)
def test_refusal(text, version, complaint):
    assert complaint in str(refusal(value, text, version))


def test_a_later_versions_function_is_data():
    assert value("map_merge: [{a: 1}]", "2015-10-15") == {"map_merge": [{"a": 1}]}


def test_every_function_of_every_version_is_implemented_and_described():
    for version in VERSIONS:
        behaviours = {*version.functions.values(), *version.condition_functions.values()}
        assert {SAME_AS.get(each, each) for each in behaviours} <= FUNCTIONS.keys()
        assert all(version.describe_functions(with_conditions=True).values())
    assert find_version("heat_template_version", "newton").date == "2016-10-14"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[a, {list_join: ['', [{get_param: later}, 1]]}]", ["a", UNKNOWN]),
        ("if: [{equals: [{get_param: later}, a]}, x, y]", UNKNOWN),
        ("if: [{or: [{equals: [{get_param: later}, a]}, true]}, x, y]", "x"),
        ("get_param: [tree, {get_param: later}]", UNKNOWN),
        ("get_attr: [r, ips, {get_param: later}]", UNKNOWN),
        ("get_resource: {get_param: later}", UNKNOWN),
    ],
)
def test_unknown_stops_at_the_smallest_function(text, expected):
    assert value(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "get_resource: {str_split: [',', {get_param: secret}, 0]}",
        "get_file: {get_param: secret}",
        "make_url: {port: {get_param: secret}}",
        "str_split: [',', a, {get_param: secret}]",
        "yaql: {expression: int($.data), data: {get_param: secret}}",
        "if: [{get_param: secret}, a, b]",
    ],
)
def test_errors_hold_nothing_made_from_a_hidden_value(text):
    message = str(refusal(value, text))
    assert "******" in message
    assert "hunter2" not in message


def test_a_scopes_problem_gets_the_calls_place_and_its_other_errors_pass():
    class Failing(Built):
        def attribute(self, resource, name, path):
            raise TemplateError(Problem("No such attribute.", hint="Try another."))

        def reference(self, resource):
            raise KeyError(resource)

    (problem,) = refusal(value, "[{get_attr: [r, x]}]", scope=Failing()).problems
    assert (problem.path, problem.hint) == (("outputs", "o", "value", 0, "get_attr"), "Try another.")
    with pytest.raises(KeyError):
        value("list_join: ['', [{get_resource: r}]]", scope=Failing())


def test_results_are_copies():
    value("get_attr: [r, ips]").clear()
    assert Built.ATTRIBUTES["ips"]
