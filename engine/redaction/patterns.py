"""Finds the secrets that their own form gives away: tokens, URLs, headers and login flags.

A pattern is compiled and run only on a text that holds one of its hints. It starts with plain
characters and looks behind afterwards, which lets `re` skip ahead ten times as fast.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from engine.hints import hints_in, holds
from engine.redaction.spans import GAP, QUOTE, VALUE, Span, line_before, occurrences
from engine.redaction.values import is_generated, is_login, is_placeholder, is_random

# Each vendor, and how its tokens start. A + stands for a body of base64.
_VENDORS = """
    1Password: ops_+  age: AGE-SECRET-KEY-  Alibaba: LTAI  Atlassian: ATATT+ ATBB ATCTT+
    AWS: AKIA ASIA ABSK+  Brevo: xkeysib-  Buildkite: bkua_  CircleCI: CCIPAT_  Databricks: dapi
    DigitalOcean: dop_v1_ doo_v1_ dor_v1_  Docker: dckr_pat_ dckr_oat_  Dynatrace: dt0c01.
    Doppler: dp.pt. dp.st. dp.ct. dp.sa.  Figma: figd_  Fly.io: fo1_ fm2_+  Groq: gsk_
    GitHub: ghp_ gho_ ghu_ ghs_ ghr_ github_pat_  Google: AIza ya29. GOCSPX-  Heroku: HRKU-
    GitLab: glpat- gloas- gldt- glrt- glcbt- glptt- glft- glimt- glagent- glsoat-
    Grafana: glsa_ glc_+  HuggingFace: hf_  JFrog: AKCp  LangSmith: lsv2_  Linear: lin_api_
    Mapbox: sk.eyJ  Netlify: nfp_  NewRelic: NRAK-  Notion: ntn_  npm: npm_  NuGet: oy2
    OpenAI,Anthropic: sk-  Perplexity: pplx-  Pinecone: pcsk_  PlanetScale: pscale_  Postman: PMAK-
    Pulumi: pul-  PyPI: pypi-Ag  Render: rnd_  Replicate: r8_  RubyGems: rubygems_  SendGrid: SG.
    Sentry: sntrys_+ sntryu_  Shopify: shpat_ shpca_ shppa_ shpss_  Sonar: sqa_ sqp_ squ_
    Slack: xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-  Sourcegraph: sgp_  Tailscale: tskey-
    Square: sq0atp- sq0csp-  Stripe: sk_live_ sk_test_ rk_live_ rk_test_ whsec_+  xAI: xai-
    Supabase: sbp_ sb_secret_  Terraform: atlasv1.  Vault: hvs. hvb. hvr.
"""
_PREFIXES = [word for word in _VENDORS.split() if word[-1] not in ":+"]
_PLAIN_PREFIXES = list(filter(str.isalnum, _PREFIXES))
_PUNCTUATED_PREFIXES = list(filterfalse(str.isalnum, _PREFIXES))
_BASE64_PREFIXES = [word[:-1] for word in _VENDORS.split() if word[-1] == "+"]
_BODY = r"(?a)[\w-]++(?:\.[\w-]++)*+"
_SHORTEST_BODY = 16
_LONG_WORD = b"x" * (3 + _SHORTEST_BODY) + b"+"  # as _AS_X writes it
_AS_X = bytes(120 if bytes([code]).isalnum() or code in b"_.-" else 32 for code in range(256))

_LONGEST_COMMAND = 2048  # how far before a flag its program is looked for
_OVERLAP = 32
_WORD = rf"""(?:"([^"\n\r\0]{{1,256}}+)"|'([^'\n\r\0]{{1,256}}+)'|({VALUE}))"""
_USER_FLAG = r" -(?:[a-zA-Z]{0,8}[uU] ?|-(?:proxy-)?user[ =])"
_LOGIN_FLAG = rf" -(?:[pPaw]|-pass)|{_USER_FLAG}"  # each of _FLAG_RULES needs one
_CURL = r"\bcurl\b|^[+-]?\s++$"  # a line that starts with the flag continues a command
_CREDENTIALS = (
    rf"""(?i:(?:{QUOTE}\]?)?{GAP}(?:=>|[:=]|(?<=["']),){GAP}\[?(?:{QUOTE})?"""
    rf"(?:(?:bearer|basic|token|negotiate) {GAP}(?!\[REDACTED\]\s)({VALUE})"
    r"|(?:[a-z-]{2,16}+ )?(?=[\w.~+/=-]{0,64}(?:\d|[a-z]{16}))([\w.~+/=-]{16,}+)))"
)
_COOKIES = (
    r"""(?i)(?:\b(?:set-)?cookie["']?: *+\[?|--cookie[ =])["']?"""
    r"""(?:[^\s;="']++(?:=[^;"']*+)?; ?)*+(?!(?:path|domain)=)[^\s;="']++=$"""
)


class _Rule(NamedTuple):
    """The secret is the last group that matched, or else the whole match."""

    hints: str  # parted by |
    pattern: str
    looks_right: Callable[[str], bool] = bool
    after: str = ""  # what the line must hold in front of it


def _flag(programs: str, flag: str) -> _Rule:
    """For a flag that means a password only to some programs."""
    hints = programs.replace("7z", "z")  # a gist has no digits
    return _Rule(hints, f" {flag}{_WORD}", after=rf"\b(?:{programs})[\w.]*+ [^|;&]*+$")


_RULES = (
    _Rule("eyJ", r"eyJ(?:(?<![\w-]eyJ)|(?<=\\neyJ))[\w-]{5,}+\.[\w-]{2,}+\.[\w-]*+"),
    _Rule(":AA", r":(?<=\d{8}:)(AA[\w-]{32,}+)"),  # a Telegram bot
    _Rule("uthorization", f"uthorization(?<=[aA]uthorization){_CREDENTIALS}"),
    _Rule("AUTHORIZATION", f"AUTHORIZATION{_CREDENTIALS}"),
    # A cookie that is short or plain is a setting, and no session.
    _Rule("ookie|OOKIE", r"=([\w%+/.:~-]{16,}+=*+)", is_generated, _COOKIES),
    _Rule(
        "earer ", r"earer (?<=\b[Bb]earer )(?<!uthorization: .{7})([\w.~+/=-]{16,}+)", is_generated
    ),
    _Rule("Basic ", r"Basic (?<!\wBasic )([A-Za-z0-9+/]{8,}+=*+)", is_login),
    _Rule(  # up to the last @ before the path or, for a password with a slash, a little further
        "://",
        r"""://(?:\[REDACTED\]|[^\s\0:/"\[]++)*+:(?!\d{1,5}[/?]|\[REDACTED\]@[^\s@]*+(?!@))"""
        r"""([^\s\0/"]+(?=@)|[^\s\0@"]{1,128}+(?:@[^\s\0/"]*)?(?=@))(?!@sha256:)""",
    ),
    _Rule(  # a token in the place of the user
        "://", r"""://([\w.~%+=-]{16,}+)(?=(?::(?!\d{1,5}[/?])[^\s\0"@]{0,256}+)?@)""", is_generated
    ),
    _Rule(  # Slack's, Discord's, Teams' and Zapier's
        "hook",
        r"hook(?:s\.slack\.com/[a-z]++|s(?<=/api/webhooks)/\d++|\.office\.com/webhookb2"
        r"|s\.zapier\.com/hooks/catch)/([\w/@-]{16,}+)",
    ),
    _Rule("sig=|-Signature=", r"(?:[?&]sig|-Signature)=([\w%+/=-]{16,}+)"),  # a signed URL
    _Rule("@tcp(", r""":([^\s\0:"'`]{1,128})@tcp\("""),  # Go's address of MySQL
    _Rule("jdbc:oracle", r"""jdbc:oracle:\w++:\w++/"?([^\s\0"]{1,128})"?@"""),
    _Rule("sqlplus", r"""sqlplus(?: -\w++){0,4} \w++/([^\s\0@"']++)"""),
    _Rule("IDENTIFIED ", r"IDENTIFIED (?:WITH \w++ )?BY '([^'\n\r\0]++)"),
    _Rule(".dockerconfigjson", r"""\.dockerconfigjson"?: "?([\w+/=]{16,}+)"""),
    _Rule("auth=(", r"""auth=\(["'][^"'\n\0]{1,128}+["'], ?["']([^"'\n\r\0]++)"""),
    # A command as a list of strings, which is how Python reports one that failed.
    _Rule(
        "curl'|curl\"", r"""-u(?:ser)?["'], ?["'][^\s\0:"']{0,128}+:([^"'\n\r\0]++)""", after=_CURL
    ),
    _Rule("'mysql|\"mysql", r""", ?["']-p([^"'\n\r\0]++)""", after=r"""[\[(]["']mysql"""),
)
_FLAG_RULES = (
    _Rule(
        "curl| -u | --user",
        rf"""{_USER_FLAG}(?:"[^\s\0:"]{{0,128}}+:([^"\n\r\0]++)|'[^\s\0:']{{0,128}}+:([^'\n\r\0]++)"""
        rf"|[^\s\0:]{{0,128}}+:(?!//|\d{{1,5}}\b(?<=\d:\d{{4}})){_WORD})",
        after=_CURL,
    ),
    _Rule("curl", rf"""{_USER_FLAG}["']?([\w.~+=-]{{16,}}+):""", is_generated, _CURL),
    _Rule(" pass:", rf" -pass(?:in|out|word)? pass:{_WORD}"),  # openssl
    _Rule("sshpass", rf"sshpass -p ?{_WORD}"),
    _flag("mysql|mariadb|7z", r"-p(?!\d++:\d|(?:rint0?|rune|erm|ath)\b)"),  # docker's and find's
    _flag("docker login|podman login|registry login|az login|oc login|twine upload", "-p ?"),
    _flag("mongosh|mongodump|mongorestore", "-p ?"),
    _flag("sqlcmd|bcp|mosquitto_|zip|unzip", "-P ?"),
    _flag("redis-cli", "(?:-a|--pass) "),
    _flag("ldap", "-w "),
)
_HINTS, _FLAG_HINTS = (
    list(dict.fromkeys(hint for rule in rules for hint in rule.hints.split("|")))
    for rules in (_RULES, _FLAG_RULES)
)


def rules_for(text: str) -> list[_Rule]:
    """Those that may find something in it."""
    has_flags = holds(text, " -") and re.search(_LOGIN_FLAG, text)
    if not (hints := {*hints_in(text, _HINTS + _FLAG_HINTS if has_flags else _HINTS)}):
        return []
    rules = _RULES + _FLAG_RULES if has_flags else _RULES
    return [rule for rule in rules if not hints.isdisjoint(rule.hints.split("|"))]


def patterned_secrets(text: str, rules: Iterable[_Rule] | None = None) -> list[Span]:
    """`rules` are for a caller that has chosen them already."""
    chosen = rules_for(text) if rules is None else rules
    return [span for rule in chosen for span in _secrets_of(rule, text)]


def _secrets_of(rule: _Rule, text: str) -> Iterator[Span]:
    pattern, position = re.compile(rule.pattern, re.ASCII), 0
    while match := pattern.search(text, position):
        secret = match[group := match.lastindex or 0]
        if rule.looks_right(secret) and not is_placeholder(secret.rstrip("`,;)")):
            before = rule.after and line_before(text, match.start() + 1, _LONGEST_COMMAND)
            if not rule.after or re.search(rule.after, before):
                yield match.span(group)
        # The end of one value may be the start of the next match: `Bearer a,Authorization: …`.
        position = max(match.start() + 1, match.end() - _OVERLAP)


def prefixes_in(text: str) -> list[str]:
    """Those of the vendors that may start a token in it."""
    runs = re.finditer(_LONG_WORD, text.encode("ascii", "replace").translate(_AS_X))
    starts = {text[run.start() : run.end() - _SHORTEST_BODY] for run in runs}
    present = hints_in(text, _BASE64_PREFIXES)
    if starts:
        present += hints_in(" ".join(starts), _PLAIN_PREFIXES)
        present += hints_in(" ".join(filterfalse(str.isalnum, starts)), _PUNCTUATED_PREFIXES)
    return present


def vendors_tokens(text: str, prefixes: Iterable[str]) -> Iterator[Span]:
    """One of `prefixes`, and then what no person would have written."""
    for prefix in prefixes:
        body_of = re.compile(r"(?a)[\w+/=-]++" if prefix in _BASE64_PREFIXES else _BODY)
        may_follow_a_letter, taken = len(prefix) > 3 and prefix[-1] == "_", 0
        for start, end in occurrences(text, prefix):
            is_inside = text[start - 1 : start].isalnum() and text[start - 2 : start] != "\\n"
            if start < taken or (is_inside and not may_follow_a_letter):
                continue
            if body := body_of.match(text, end):
                taken = body.end()
                if len(body[0]) >= _SHORTEST_BODY and is_random(body[0]):
                    yield start, taken
