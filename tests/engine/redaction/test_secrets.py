"""What must go and what must stay. Each secret is put together here, so none stands whole."""

import json
import re
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Result, render, run
from engine.redaction.secrets import Redactor, Search, environment_secrets
from engine.redaction.stream import redacted_word
from tests.support import python

RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
WORD = "hunter" + "2hunter"
LOGIN = "dXNlcjpw" + "YXNz"

TOKENS = [
    *(f"gh{kind}_{RANDOM}" for kind in "pousr"),
    f"github_pat_11{RANDOM}_{RANDOM}",
    f"glpat-{RANDOM[:20]}",
    f"glpat-{RANDOM}.01.1a2b3c4d5",
    *(f"xox{kind}-1234-5678-{RANDOM}" for kind in "bpa"),
    f"xapp-1-{RANDOM}",
    *(prefix + RANDOM[:16].upper() for prefix in ("AKIA", "ASIA")),
    f"sk-{RANDOM}",
    f"sk-proj-{RANDOM}_-x",
    "sk-" + "abcdefghijklmnopqrstuvwx",
    f"sk_live_{RANDOM}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}-_",
    *(prefix + RANDOM for prefix in ("AIza", "npm_", "hf_", "pypi-AgE")),
    *(prefix + RANDOM for prefix in ("hvs.", "whsec_", "ya29.", "GOCSPX-", "dckr_pat_", "dapi")),
    "SG" + f".{RANDOM[:22]}.{RANDOM}",
    "AGE-SECRET" + f"-KEY-1{RANDOM.upper()}",
    "sntrys" + f"_{RANDOM}+/x=_{RANDOM}",
]
# Each with {} where the secret stands.
SETTINGS = [
    ("Authorization: Bearer {}", WORD),
    ("curl -H 'authorization: basic {}' host", "dTpw"),
    ('{{"Proxy-Authorization": "Bearer {}"}}', WORD),
    ("map[Authorization:[Bearer {} more", WORD),
    ("('Authorization', 'Bearer {}')", WORD),
    ("headers['Authorization'] = 'Bearer {}'", WORD),
    ("DB_PASSWORD_PROD={}", WORD),
    ("PASSWORD2={}", WORD),
    ("sent Bearer {} twice", RANDOM),
    ("sent Basic {} twice", "dXNlcjpw" + "YXNzd29yZA=="),
    ("https://user:{}@example.invalid/a@b", WORD),
    ("postgresql+psycopg://app:{}@db:5432/x", "p@ss:w0rd"),
    ("redis://:{}@cache", "1234"),
    ("amqp://app:{}@queue", "with/slash"),
    ("amqp://app:{}@queue", "slash/and@sign"),
    ("ftp://app:{}@files", "12#34"),
    ("https://hooks.slack.com/services/{}", f"T000/B000/{RANDOM}"),
    ("mysql --password={} db", WORD),
    ("mysql --password {} db", WORD),
    ("tool --db-password='{}' db", "two words"),
    ("AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/+x"),
    ("aws_secret_access_key = {}", RANDOM),
    ('export DB_PASS="{}"', "two words"),
    ("PGPASSWORD={} psql", "x"),
    ("POSTGRES_PASSWORD={}", "password"),
    ("password={}", "!@#$%^*"),
    ("password={}", "Xk(9f2"),
    ("password={}", "$uperSecret1"),
    ("Server=db;Password={}", "mypassword;"),
    ("Server=db;Pwd={}", WORD),
    ("GET /x?access_token={}&page=2", WORD),
    ("//registry.example.invalid/:_authToken={}", WORD),
    ('{{"password": "{}", "user": "a"}}', "two words"),
    ('{{"password":"{}"}}', r"with \" quote"),
    (r'"{{\"password\": \"{}\"}}"', "two words"),
    ("{{'api_key': '{}'}}", "two words"),
    ("  password: {}", WORD),
    ("X-Api-Key: {}", WORD),
    ("reading secret: password: {}", WORD),
    (":password => '{}'", WORD),
    ('password = b"{}"', WORD),
    ('password: str = "{}"', WORD),
    ('config["password"] = "{}"', WORD),
    ("<password>{}</password>", WORD),
    ("https://{}@example.invalid/a.git (fetch)", RANDOM + "s9T0"),
    ("https://{}@example.invalid/a.git", "qzjxkvbwpfmgtdhcrnslqzjxkvbwpfmgtdhcrnsl"),
    ("https://[REDACTED]:{}@example.invalid", WORD),
    *((f"{name}={{}}", RANDOM) for name in ("STRIPE_KEY", "RAILS_MASTER_KEY", "GITHUB_PAT")),
    ("export SENDGRID_KEY='{}'", "letmeinnow"),
    ("  AZURE_DEVOPS_PAT: {}", RANDOM),
    ('const mapsKey = "{}";', RANDOM),
    ("GET /maps?key={}&zoom=2", RANDOM),
    ("_auth={}", LOGIN),
    ("//registry.example.invalid/:_auth = {}", LOGIN),
    ('      "auth": "{}",', LOGIN),
    ("  tls.key: {}", "LS0tLS1CRUdJTi" + RANDOM),
    ("    client-key-data: {}", "LS0tLS1CRUdJTi" + RANDOM + "=="),
    ("machine example.invalid login me password {}", "letmein"),
    ("  password {}", "letmein"),
    ("-password {}", WORD),
    (".netrc:3:password {}", WORD),
    ("curl -u admin:{} https://example.invalid", WORD),
    ("curl -fsSu admin:{} host", "1234"),
    ("curl -X POST --user 'admin:{}' host", "two words"),
    ("curl --proxy-user=me:{}", WORD),
    ("  -u admin:{} \\", WORD),
    ("curl -u {}: host", RANDOM),
    ("mysql -u root -p{} db", WORD),
    ("sshpass -p {} ssh -p 22 host", WORD),
    ("docker login -u me -p {} host", WORD),
    ("Authorization: {}", RANDOM),
    ("password: {}", "Sunshine"),
    ("    password: {}", "correct_horse"),
    ("password = {}", "letmein"),
    ("+password = {}", "my_secret_password"),
    ("    password = {}", "letmein"),
    ("spring.datasource.password = {}", "john.doe"),
    ("user = bob, password = {}", "letmein"),
    ("User(name=bob, password={} id=1)", "letmein,"),
    ("{{User:bob Password:{} Port:5432}}", "letmein"),
    ('{{"password": "{}"}}', "HUNTER"),
    ("PASSWORD := {}", "letmein"),
    ("java -Ddb.password={} -jar a.jar", "letmein"),
    ("smtp_pass = {}", "letmein"),
    ("login failed for password: {}", "letmein"),
    ("bad env var password = {}", "letmein"),
    *(("password: {}", secret) for secret in ("super.secret", "pass<word>", "Xy7{a}")),
    ("DB_PASSWORD={}", "abc[123]"),
    ('GITHUB_TOKEN="{}"', "Sunshine"),
    ("GET /x?token={}", "LETMEIN"),
    ("login --token={}", "LETMEIN"),
    ("auth: {{ user: 'me', pass: '{}' }}", WORD),
    ("token: {}", "mysecretvalue"),
    ("token = {}", RANDOM),
    ("invalid token: {}", RANDOM),
    ("{{'token': '{}'}}", "QZJXKVBWPFMGTDHC"),
    ("NPM_TOKEN={}", "ABCDEF"),
    ('self.password = "{}"', "hashed"),
    ('password := "{}"', "letmein"),
    ('var password string = "{}"', "letmein"),
    ('const API_KEY: &str = "{}";', "letmein"),
    ('char password[] = "{}";', "letmein"),
    ('#define WIFI_PASSWORD "{}"', "letmein"),
    ("ENV API_KEY {}", "letmein"),
    ("const secret = `{}`;", "two words"),
    ('source.setPassword("{}");', "letmein"),
    ('<property name="password" value="{}"/>', "letmein"),
    ('{{"name": "DB_PASSWORD", "value": "{}"}}', "letmein"),
    ("env: [{{name: DB_PASSWORD, value: {} }}]", "letmein"),
    *((f"{start}password: {{}}", "letmein") for start in ("- ", "  - ", "-  - ")),
    ("- passphrase = {}", "letmein"),
    *((f"password: {tag} {{}}", "letmein") for tag in ("!!str", "&db")),
    *((f"token{setting}", "Sunshine") for setting in ('="{}"', "={}", " = {}", ": {}")),
    ('{{"token": "{}"}}', "HUNTER"),
    ("  token: {}", "twoWords"),
    *(("  password: {}", secret) for secret in ("twoWords,", "MySecretPassword,", "qwerty;")),
    ("\tpassword = {}", "my_secret_pw"),
    *(("client_secret={}", secret) for secret in ("super.secret", "acme.secret", "env.prod1")),
    ("Server=db;Password={}", "Winter[2024];"),
    *(('password: "{}"', secret) for secret in ("{abc123}", "<s3cret>")),
    ("Authorization: ApiKey {}", RANDOM),
    ("root:{}@tcp(db:3306)/app", "p@ss"),
    ("CREATE USER app WITH PASSWORD '{}';", "letmein"),
    ("CREATE USER app IDENTIFIED BY '{}';", "letmein"),
    ("Command '['mysql', '--password', '{}']' failed", "letmein"),
    ("redis-cli -h cache -a {} ping", "letmein"),
    ("requirepass {}", "letmein"),
    ("keytool -list -storepass {} -v", "letmein"),
    ("openssl rsa -passin pass:{} -in a.pem", "letmein"),
    ("https://example.invalid/a?sv=1&sig={}&se=2", RANDOM + "%3D"),
    ("  .dockerconfigjson: {}", RANDOM + "=="),
    ("< Set-Cookie: sid={}; Path=/a1b2c3d4e5f6a7b8c9; HttpOnly", f"s%3A{RANDOM}.x"),
    ("> cookie: theme=dark; JSESSIONID={}; lang=en", RANDOM),
    ("curl -H 'Cookie: _app={}' 'host?id=3f786850e387550fdab8'", RANDOM + "=="),
    ("curl --cookie 'sid={}' host", RANDOM),
    ('{{"set-cookie": ["sid={}; Secure"]}}', RANDOM),
    ("Command '['curl', '-u', 'admin:{}', 'host']' failed", "letmein"),
    ("Command '['mysql', '-uroot', '-p{}']' failed", "letmein"),
    ('~ password = "[REDACTED]" -> "{}"', "letmein"),
    ("define( 'DB_PASSWORD', '{}' );", "letmein"),
    ('os.environ.get("DB_PASSWORD", "{}")', "letmein"),
    ('Config {{ password: Some("{}") }}', "letmein"),
    ("api_key=SecretStr('{}')", "letmein"),
    ("get(url, auth=('admin', '{}'))", "letmein"),
    ("DB_PW={}", "letmein"),
    ("masterauth {}", "letmein"),
    ("aws configure set aws_secret_access_key {}", "letmein"),
    ("npm config set //example.invalid/:_authToken {}", "letmein"),
    *((f"{tool} -u me -p {{}}", "letmein") for tool in ("mongosh", "az login", "twine upload")),
    ('    "SecretString": "{}",', r"{\"user\":\"me\",\"pin\":\"letmein\"}"),
    ("TF_TOKEN_app_example_io={}", WORD),
    ("url=jdbc:oracle:thin:scott/{}@db:1521/x", "letmein"),
    ("sqlplus -S scott/{}@db", "letmein"),
    ("got map[password:{} user:me]", "letmein"),
    ("got map[a:map[id:1 token:{}]]", WORD),
    ("    [password] => {}", "letmein"),
    *(("[('accept', 'a'), ('x-api-key', '{}')]", secret) for secret in (WORD, "letmein")),
    ("sqlcmd -S db -U sa -P {} -Q x", "letmein"),
    ("ldapsearch -x -w {} -b x", "letmein"),
    ("        storePassword '{}'", "letmein"),
    ('keyPassword "{}"', "two words"),
    ("https://discord.com/api/webhooks/123456789012345678/{}", RANDOM),
    ("https://api.telegram.org/bot123456789:{}/getMe", "AA" + RANDOM),
    ("<key>Password</key><string>{}</string>", "letmein"),
    ("<password><![CDATA[{}]]></password>", "letmein"),
    ("<system-out>token={}</system-out>", WORD),
    ("<a><![CDATA[password={}]]></a>", WORD),
    ('<failure message="password={}&#10;next"/>', WORD),
    ('<a>password="{}</a>', WORD),
    ("  password: {}", "correct horse battery staple"),
    ("the password is {} today", WORD),
    ("connecting with password: {} to db", "letmein"),
    ('{{"password": "{}"}}', "пароль123"),
    ('{{"password": "{}"}}', ") odd"),
    ('{{"db":{{"sensitive":true,"type":"string","value":"{}"}},"a":{{"value":"b"}}}}', "letmein"),
]
ORDINARY = [
    "Add basic tests",
    "Set-Cookie: banner=accepted-and-dismissed; Domain=a1b2c3d4e5f6.example.invalid",
    "cookie: parsed at commit=3f786850e387550fdab836ed7e6dc881",
    "Basic authentication",
    "the bearer of news",
    "token: }",
    "Unexpected token: ';'",
    "error: token: unexpected EOF",
    "test_auth.py::test_password: failed",
    "Missing --password option",
    "TOKEN_EXPIRY_MS=86400000 PASSWORD_FILE=/run/secrets/db PASSWORD_MIN_LENGTH=8",
    "authorization, token refresh and logout",
    "TokenCount: 12",
    "Environment: production",
    "3f786850e387550fdab836ed7e6dc881de23001b",
    "123e4567-e89b-12d3-a456-426614174000",
    "task-0123456789abcdef",
    "risk-assessment-and-mitigation sk-learn-based-model-for-text",
    "http://localhost:8080/@scope/name",
    "ssh://git@example.invalid:22/a.git",
    "git@example.invalid:a/b.git",
    "cat: /etc/passwd: Permission denied",
    "src/token.py:12:import tokenize",
    "5 passed, tests/test_password.py::test_reset PASSED",
    "PWD=/srv/app max_tokens=4096",
    "usage: login --password <value> [--token=<value>]",
    "def login(user, password: str, token=None, api_key: Optional[str] = None):",
    "connect(password=password, token=self.token, access_token=access_token)",
    'secret = os.environ["APP_SECRET"]',
    'call(token=read("file"))',
    "token = next_token",
    "if token == expected or password != other:",
    'getpass("Password: ")',
    'password = ""',
    "PASSWORD=$DB_PASSWORD token: ${{ secrets.TOKEN }}",
    'log("token=%s password=******")',
    'f"password={password}"',
    "-            token = TOKEN_BLOCK_END",
    "+token = TOKEN_BLOCK_BEGIN",
    "self.password = hashed",
    "token = line[start:pos]",
    "user, password = creds",
    "    password = new_password",
    "password = DEFAULT_PASSWORD",
    "password = given or fallback",
    "api_key = user.api_key",
    "secret = derive(salt + pepper)",
    "    :param password: The password to log in with.",
    "error: unexpected token: Semicolon",
    "SyntaxError: Unexpected token: 'export'",
    "{'token': 'NAME'} != {'token': 'NUMBER'}",
    "  left: Spanned { token: LeftParen, line: 3 }",
    'eos_token = "<eos>"',
    "this.password = password;",
    "const token = await fetchToken();",
    "const { password } = req.body;",
    "    password: req.body.password,",
    "  { user: name, password: hashedPassword }",
    'console.log("password="+password);',
    "  apiKey: process.env.API_KEY,",
    "password := r.FormValue(name)",
    "secret := seed",
    "\t\tPassword: pw,",
    "let token = Token::Semicolon;",
    "    pub password: Option<String>,",
    "fn login(user: &str, password: &str) -> Result<Token> {",
    "    token: CancellationToken,",
    "String password = scanner.nextLine();",
    "conn->password = copy;",
    "   88 |     password = argv[1];",
    "PASS: test_first_pass",
    "      id-token: write",
    "\tpassword    string",
    "fetch(url, { credentials: 'include' })",
    "        out_token = Generic.Output",
    "--- FAIL: TestPassword (0.00s)",
    "SONAR_PROJECT_KEY=acme_shop2024 CACHE_KEY=linux-3f786850e387550f SSH_KEY=/home/me/.ssh/id_rsa",
    'SESSION_KEY = "_auth_user_id"',
    "sort_key = itemgetter",
    '{"key": "3f786850e387550fdab836ed7e6dc881", "auth": "required"}',
    "tls.key: No such file or directory",
    "  tls.key: /etc/ssl/server2024.key",
    "docker run -u 1000:1000 -p 8080:80 image; date -u +%H:%M; mysql -p db",
    "docker://alpine:3.19@sha256:3f786850e387550f",
    "https://firstname.lastname@example.invalid/a.git",
    'curl -u "$USER:$TOKEN" host',
    "{'token': 'FROBNICATE'} != {'token': 'WIBBLE'}",
    "Lexeme(token='LPAREN', at=3)",
    "token: RightBrace",
    "    password: SecretStr",
    "    PlusToken = 40,",
    'lastSignificantToken = "<";',
    "type ArrowToken = Arrow;",
    'fields = ("password", "email")',
    'parser.add_argument("--password", "-p", help="to log in with")',
    "connect(secret=app.secret)",
    "Author: A <a@example.invalid>",
    '+    "jsonwebtoken": "^8.5.1",',
    'rpassword = "7.3"',
    "  tiktoken: 0.7.0",
    "deploy.sh: line 3: GITHUB_TOKEN: unbound variable",
    "deploy.sh: 3: DB_PASSWORD: parameter not set",
    "password: Field required",
    "invalid token: signature is invalid",
    "      MasterUserPassword: !Ref DbPassword",
    "    case Token::Secret: return 1;",
    "UPDATE users SET password = :password",
    "max_token = 4096",
    "find /var/lib/mysql -print; docker run --name mysql -p3306:3306 image",
    'for name in ("DB_PASSWORD", "API_TOKEN"):',
    "cannot refresh access token: connection refused",
    "could not read password: inappropriate ioctl for device",
    "failed to fetch secret: forbidden",
    'var r={key:t,password:e.pin};n.token=t.value,n.secret=!0,o.password=a||b;return"a"',
    "missing secret: STRIPE_SECRET",
    "password: too short",
    '"forgotPassword": "Forgot your password?",',
    *(f'  "password": "{text}",' for text in ("Password", "Mot de passe", "Пароль", "密码")),
    '"password": ["This field is required."]',
    '"apiKey": "API key"',
    'ACCESS_TOKEN = "access_token"',
    '<label for="password">Password:</label>',
    "secret: process.env.JWT_SECRET!,",
    "feature/sk-1234-add-login-page",
    "npm_package_dependencies_base64url hf_hub_download_with_retries",
    "{'token': 'abc'} != {'token': 'abd'}",
    "headers = ['x-api-key', 'content-type']",
    "using _ExtractKey = std::__detail::_Select1st;",
]


def clean(text, known=()):
    return Redactor(known).clean(text)


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:7])
def test_a_token_is_known_by_its_shape(token):
    for setting in ("{}", "using {} now", '"{}",', r"line\n{}"):
        assert clean(setting.format(token)) == setting.format("[REDACTED]")


@pytest.mark.parametrize(("setting", "secret"), SETTINGS, ids=[each for each, _ in SETTINGS])
def test_a_secret_is_known_by_what_surrounds_it(setting, secret):
    assert clean(setting.format(secret)) == setting.format("[REDACTED]")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert clean(text) == text


@pytest.mark.parametrize("rest", ["", " user=al", " in it"])
@pytest.mark.parametrize(
    ("start", "is_secret"),
    [("n=1 ", True), ("cache=found ", True), ("n=1 unexpected ", False), ("kind == ", False)],
)
def test_only_the_word_before_a_field_of_a_log_can_clear_it(start, rest, is_secret):
    line = f"{start}token=swordfish{rest}\n"
    assert ("swordfish" not in Redactor().clean(line)) == is_secret


def test_a_flood_of_alike_lines_hides_no_secret_from_the_search():
    flood = "".join(f"step {number} of 500\n" for number in range(500))
    for setting, secret in [*SETTINGS, ("7z x -p{} a.7z", WORD)]:
        line = setting.replace("{}", secret) + "\n"
        alone, behind = (chain(*Search().take(text)) for text in (line, flood + line))
        assert {(start - len(flood), end - len(flood)) for start, end in behind} == {*alone}


def test_secrets_are_counted_once():
    redactor = Redactor()
    redactor.clean(redactor.clean(f"token={TOKENS[0]} and password={WORD}"))
    assert redactor.count == 2


@pytest.mark.parametrize(
    "name",
    ["GITHUB_TOKEN", "PGPASSWORD", "db_pass", "STRIPE_KEY", "OPENAI_API_KEY_2", "SECRET_KEY_BASE"],
)
def test_a_variables_name_marks_its_value_of_8_characters_or_more(name):
    assert environment_secrets({name: "12345678"}) == {"12345678"}
    assert environment_secrets({name: "1234567"}) == set()


@pytest.mark.parametrize(
    "name", ["PATH", "PWD", "OLDPWD", "SSH_AUTH_SOCK", "TOKEN_FILE", "MAX_TOKENS", "GIT_ASKPASS"]
)
def test_other_variables_are_no_secret(name):
    assert environment_secrets({name: "/some/long/value"}) == set()


def test_the_environments_secrets_are_redacted_wherever_they_stand(monkeypatch):
    monkeypatch.setenv("OURS_TOKEN", "first line\r\n  second line\n")
    assert b'"Data":"x[REDACTED]x"' in render(Result(data="xsecond linex"))
    result = run("lines", "echo", "first line, plain words", env={"ITS_SECRET": "plain words"})
    assert json.loads(render(result))["Data"]["Items"] == ["[REDACTED], [REDACTED]"]


def test_a_known_secret_that_holds_another_goes_whole():
    assert clean("abcdefgh-and-more", ["abcdefgh", "abcdefgh-and-more"]) == "[REDACTED]"


def test_a_secret_split_between_two_reads_is_redacted():
    script = f"""
        import os, sys
        for byte in {TOKENS[0]!r}:
            os.write(1, byte.encode()), os.write(2, byte.encode()), os.sched_yield()
        sys.exit(1)
    """
    document = json.loads(render(run("lines", *python(script))))
    assert document["Data"]["Items"] == ["[REDACTED]"] * 2
    assert document["Error"]["Stderr"] == "[REDACTED]"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SONAR_PROJECT_KEY", "shop2024web"),
        ("JIRA_KEY", "my-project"),
        ("DEPLOY_KEY", "/home/me/.ssh/deploy"),
        ("STRIPE_PUBLIC_KEY", RANDOM),
    ],
)
def test_a_key_that_names_something_is_no_secret(name, value):
    assert environment_secrets({name: value}) == set()


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        (f"postgres://postgres:{WORD}@host/app", ["postgres"], "postgres://postgres:#@host/app"),
        (f"smtp://AKIA{RANDOM[:16].upper()}:{WORD}@host", [], "smtp://#:#@host"),
        (f"https://{RANDOM}:x-oauth-basic@host/repo", [], "https://#:#@host/repo"),
        (f"db2x_password={WORD}", ["x_password="], "db2##"),
        (f"Authorization: Bearer {WORD}", ["Authorization:"], "# Bearer #"),
        (f"{TOKENS[0]}password: {WORD}", [], "#: #"),
        (f"token=abc,password: {WORD}", [], "token=# #"),
        (f"password: {WORD},X-Api-Key: {WORD}", [], "password: # #"),
        (
            "Authorization: Basic dTpw,Authorization: Basic dTpw",
            [],
            "Authorization: Basic # Basic #",
        ),
        ("abcdefg1-ijklmno2", ["abcdefg1-ij", "g1-ijklmno2"], "#"),
    ],
)
def test_no_rule_blinds_another(text, known, expected):
    assert clean(text, known) == expected.replace("#", "[REDACTED]")


@pytest.mark.parametrize(
    ("data", "is_secret"),
    [
        ({"token": "NAME"}, False),
        ({"token": {"password": "NAME"}}, True),
        ({"token": RANDOM}, True),
        ({"token": "Sunshine"}, True),
        ({"name": "DB_PASSWORD", "value": "letmein"}, True),
        ({"value": "letmein", "key": "DB_PASSWORD"}, True),
        ({"name": "DB_HOST", "value": "db"}, False),
        ({"jsonwebtoken": "^8.5.1"}, False),
        ({"auth": LOGIN}, True),
        ({"auth": {"mode": "oauth2client"}}, False),
        ({"STRIPE_KEY": "letmeinnow"}, True),
        ({"tls.key": RANDOM}, True),
        ({"cache_key": RANDOM, "Key": RANDOM}, False),
    ],
)
def test_a_field_is_judged_as_text_would_be(data, is_secret):
    assert (json.loads(render(Result(data=data)))["Data"] != data) == is_secret


# Those that are known only by standing first on their line can have nothing beside them.
ANYWHERE = [each for each in SETTINGS if not re.match(r"[\s.-]", each[0])]
hidden = st.sampled_from(
    [(setting.format(secret), secret) for setting, secret in ANYWHERE if secret in (WORD, RANDOM)]
    + [(token, token[-12:]) for token in TOKENS]
)
neighbours = st.sampled_from([*TOKENS, *(setting.format(secret) for setting, secret in ANYWHERE)])


@given(hidden, neighbours, st.sampled_from([" ", ",", "&", "; ", "\n", "\0"]), st.data())
def test_a_second_secret_or_a_secret_variable_never_uncovers_a_secret(first, second, gap, data):
    text, secret = first
    start = data.draw(st.integers(0, len(text)))
    variables = {"OTHER_PASSWORD": text[start : start + data.draw(st.integers(8, 20))]}
    for beside in (text, text + gap + second, second + gap + text):
        for known in ((), environment_secrets(variables)):
            assert secret not in clean(beside, known)
            assert secret not in redacted_word(beside, known)  # as a fixture holds it


pieces = st.sampled_from(
    [
        *("password", "token", "Authorization", "Bearer ", "--", "://", "@", "=", ": ", '"', "'"),
        *("\\", " ", ",", ")", "\n", "\0", "\x1b[0m", "\x1b", "[REDACTED]", "é", WORD, TOKENS[0]),
    ]
)
texts = st.lists(pieces, max_size=14).map("".join)


@given(texts)
def test_redacting_twice_changes_nothing_more(text):
    assert clean(clean(text)) == clean(text)


@given(texts)
def test_a_text_is_redacted_as_its_lines_would_be(text):
    redactor = Redactor()
    assert clean(text) == "\n".join(map(redactor.clean, text.split("\n")))
    assert TOKENS[0] not in clean(text)
