"""Secret-shaped strings are assembled here at run time, so that no scanner takes this file for a leak."""

import random
import string
import subprocess
import sys
from pathlib import Path

import pytest

from lessonbook.text.redact import redact

MARKER = "[REDACTED]"
ALNUM = string.ascii_letters + string.digits


def generated(length, alphabet=ALNUM, seed=1):
    rng = random.Random(seed)
    return "".join(rng.choice(alphabet) for _ in range(length))


def tokens(seed):
    body, upper = generated(48, seed=seed), generated(16, string.ascii_uppercase + "234567", seed)
    prefixes = (
        "sk- sk-proj- sk-ant-api03- sk_live_ rk_test_ ghp_ gho_ ghs_ github_pat_ glpat- xoxb-12- xoxp-1- "
    )
    prefixes += (
        "AIza hf_ npm_ gsk_ xai- whsec_ pypi-Ag ya29. hvs. GOCSPX- dckr_pat_ lin_api_ shpat_ tvly- LTAI"
    )
    return [
        *(prefix + body for prefix in prefixes.split()),
        "AKIA" + upper,
        "ASIA" + upper,
        f"SG.{body[:22]}.{body[5:]}",
        f"eyJ{body[:20]}.eyJ{body[20:]}.{body[:43]}",
    ]


PASSWORD_PLACES = [
    "define('DB_PASSWORD', '@');",
    'os.getenv("DB_PASSWORD", "@")',
    'let password: &str = "@";',
    'password <- "@"',
    'config.SetPassword("@")',
    'requests.get(url, auth=("bob", "@"))',
    "setenv DB_PASSWORD @",
    "ENV DB_PASSWORD @",
    "the password for the staging database is @",
    "| password | @ |",
    'psk="@"',
    "ldapsearch -x -D cn=admin -w @",
    "smbclient //files/share -U bob%@",
    "lftp -u bob,@ files.example.com",
    "http -a bob:@ example.com",
    "7z a -p@ all.7z docs",
    "openssl enc -aes-256-cbc -k @",
    "ssh-keygen -t ed25519 -N @ -f deploy",
    "rabbitmqctl add_user bob @",
    "wpa_passphrase Home @",
    "gh secret set DEPLOY --body @",
    "redis-cli -h cache AUTH @",
    "password=@",
    "PGPASSWORD=@ psql -h db",
    "export DB_PASS='@'",
    "password: @",
    "password:@",
    "  password = @\n",
    "**Password**: `@`",
    '{"password": "@", "user": "ann"}',
    '{\\"db_password\\":\\"@\\"}',
    "'passwd' => '@',",
    'password: str = "@"',
    'config["password"] = "@"',
    'user.setPassword("@")',
    "<password>@</password>",
    "- name: DB_PASSWORD\n  value: @\n",
    "password: |\n  @\n",
    "tool --password @ --verbose",
    "tool --db-password=@ up",
    "mysql -u root -p@ shop",
    "mysqldump -h db \\\n  -p'@' shop",
    "curl -s -u ann:@ https://example.test",
    "curl --user 'ann:@' https://example.test",
    "sshpass -p @ ssh host",
    "docker login -u ann -p @ registry.test",
    "redis-cli -h cache -a @ ping",
    "openssl rsa -passin pass:@ -in key.pem",
    "Server=db;User Id=sa;Password=@;Database=shop",
    "jdbc:mysql://db/shop?user=ann&password=@&ssl=true",
    "CREATE USER ann IDENTIFIED BY '@';",
    "ALTER ROLE ann PASSWORD '@';",
    "machine example.test login ann password @",
    "The password is @.",
    "数据库密码是@，请勿外传",
    "密码：@",
    "请用password=@登录",
    "パスワードは@です",
    "auth:password=@",
    "İİ password=@ İ",
    'echo "@" | sudo -S apt update',
    "echo @ | docker login -u ann --password-stdin",
    "printf '%s\\n' '@' | gh secret set DEPLOY",
    "sudo -S make install <<< '@'",
    "htpasswd -b .htpasswd ann @",
    "sqlplus ann/@",
    'DriverManager.getConnection(url, "root", "@")',
    'mysqli_connect("db", "root", "@", "shop")',
    'smtp.login("ann", "@")',
    "HTTPBasicAuth('ann', '@')",
    "ConvertTo-SecureString '@' -AsPlainText",
    "requirepass @",
    "twine upload -u ann -p @ dist/*",
    "Das Passwort ist @ im Moment",
    "senha: @",
    "Mot de passe : @",
    "Пароль: @",
]
NEARBY_PLACES = [
    'process.env.API_TOKEN || "@"',
    'requests.get(url, auth=("ann", "@"))',
    'client.login("ann", "@")',
    "the password for the staging database is @.",
    "@ is the password",
    "| user | password |\n|---|---|\n| ann | @ |",
    "credentials are ann:@",
    "gh secret set DEPLOY --body @",
    "ldapsearch -D cn=admin -w @",
    "rabbitmqctl add_user ann @",
    "redis-cli AUTH @",
    "openssl enc -aes-256-cbc -k @",
    'jwt.sign(claims, "@")',
    "la contraseña de la base de datos es @",
]
KEY_PLACES = [
    "api_key=@",
    "OPENAI_API_KEY=@ make",
    "STRIPE_KEY=@",
    "SECRET_KEY_BASE=@",
    'apiKey: "@",',
    "client_secret: @",
    "X-Api-Key: @",
    "API key: @",
    "my api key is @ for now",
    "//registry.test/:_authToken=@",
    "aws configure set aws_secret_access_key @",
    "gh auth login --token @",
    "Authorization: Bearer @",
    '-H "authorization: basic @" https://example.test',
    "Authorization: @",
    "send Bearer @ along",
    "Cookie: sid=@",
    "Set-Cookie: sid=@ for it",
    "https://example.test/a?access_token=@&page=2",
    "https://example.test/a?sv=1&sig=@",
    "https://example.test/maps?key=@",
    "AccountName=shop;AccountKey=@;EndpointSuffix=example.test",
    "https://hooks.slack.com/services/@",
    "https://discord.com/api/webhooks/1234567890/@",
    "令牌是@。",
    "project:token=@",
]
CLEAN = [
    "API_KEY=changeme",
    "the password for the staging database is in the vault",
    "| password | required |",
    'fields = ["password", "email"]',
    "ssh-keygen -t ed25519 -N '' -f deploy",
    "docker run --name mysql -p3306:3306 mysql",
    "Refresh the token before it expires; the token is valid for an hour.",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b and 123e4567-e89b-12d3-a456-426614174000",
    '{"key": "3f786850e387550fdab836ed7e6dc881", "sessionId": "123e4567-e89b-12d3-a456-426614174000"}',
    "CACHE_KEY=3f786850e387550fdab836ed7e6dc881",
    "export API_KEY=$OPENAI_KEY PASSWORD=${DB_PASSWORD} TOKEN=$(gh auth token)",
    'curl -u "ann:$PASSWORD" -H "Authorization: Bearer $TOKEN" https://example.test',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "password=<your password> api_key=YOUR_API_KEY password: ****",
    'token = os.environ["TOKEN"]; password = args.password',
    "def login(user: str, password: str, token: Optional[str] = None):",
    "connect(user=user, password=password)",
    "max_tokens=4096 token_count: 120000 password_file=/run/secrets/db PWD=/home/ann",
    "auth:token-expired token:oauth2-refresh password:reset-flow api-key:missing secret:rotation",
    "--- PASS: TestSha256Sum2024 (0.02s)\nAll tests pass: `make test`",
    "task-runner-configuration-file and sk-learn-pipeline-notes",
    "mysql -u root -p -P3306 shop; mkdir -p build; docker run -p 80:80 web",
    "docker login --password-stdin < file",
    "docker run -u root -p 8080:80/tcp web; psql -U ann -p 5432; journalctl -u web -p warning",
    'psycopg.connect(host, "localhost", "utf8"); socket.connect(("db1", 5432))',
    "git@example.test:ann/shop.git ssh://git@example.test:22/shop http://localhost:3000/@vite/client",
    "Send an Authorization: Bearer header. The password is required. Password: must be rotated",
    "The file starts with -----BEGIN " + "PRIVATE KEY----- and must stay out of git.",
    "postgres://user:pass@host:5432/db or https://user:password@example.test",
    "3f78685 Fix the password reset in TestSha256Sum2024, toBase64Url, useI18nLogin: 2026-03-01T10:00:00Z",
    "login fails in /tmp/tmp8Hq2xZk1/login.py since v1.2.3-rc.1",
    "echo done | sudo tee /etc/motd",
    "Das Passwort ist abgelaufen. A senha: obrigatória",
    "密码是必填项，令牌过期后要刷新 token。",
]


@pytest.mark.parametrize("around", ["@", "use @ here", "密钥@不要提交", '"a\\n@"', "ns:@", "q%3D@", "(@)."])
def test_provider_tokens_go_wherever_they_stand(around):
    for token in tokens(3):
        assert redact(around.replace("@", token)) == around.replace("@", MARKER)


@pytest.mark.parametrize("place", PASSWORD_PLACES)
@pytest.mark.parametrize("value", ["hunter" + "2", "Tr0ub" + "4dor!x", generated(24)])
def test_a_password_goes_and_its_surroundings_stay(place, value):
    assert redact(place.replace("@", value)) == place.replace("@", MARKER)


@pytest.mark.parametrize("place", NEARBY_PLACES)
@pytest.mark.parametrize("value", ["Tr0ub" + "4dor", "Winter" + "2031!", "q7x" + "2m9zr4", generated(24)])
def test_a_generated_word_near_a_cue_goes(place, value):
    assert redact(place.replace("@", value)) == place.replace("@", MARKER)


@pytest.mark.parametrize("place", KEY_PLACES)
def test_a_key_with_no_known_prefix_goes(place):
    for value in (generated(32), generated(40, "0123456789abcdef")):
        result = redact(place.replace("@", value))
        assert value[:8] not in result
        assert MARKER in result


@pytest.mark.parametrize("value", ["s3" + "cret", "p@ss" + "w0rd", "a/b" + "+c9", "x%40" + "y"])
@pytest.mark.parametrize("start", ["postgres://ann:", "redis://:"])
def test_a_password_in_an_address_goes(start, value):
    assert redact(f"{start}{value}@db:5432/shop") == f"{start}{MARKER}@db:5432/shop"


def test_a_one_time_code_goes():
    assert redact("Your OTP is 493" + "817.") == f"Your OTP is {MARKER}."


def test_a_quoted_passphrase_goes_whole():
    assert redact('passphrase = "correct horse ' + 'battery" # note') == f'passphrase = "{MARKER}" # note'


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " "])
def test_a_private_key_goes_whole_or_cut_off(newline):
    begin, end = (f"-----{word} RSA PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))
    body = newline.join(generated(64, ALNUM + "+/", seed) for seed in range(4))
    assert redact(f"a: {begin}{newline}{body}{newline}Qw=={newline}{end} b") == f"a: {MARKER} b"
    assert redact(f"a: {begin}{newline}{body[:-20]}… (cut)") == f"a: {MARKER}… (cut)"
    assert redact(f"(cut) {body[9:]}{newline}{end} b") == f"(cut) {MARKER} b"


@pytest.mark.parametrize("text", CLEAN)
def test_ordinary_text_survives(text):
    assert redact(text) == text


def test_no_secret_survives_among_random_neighbours():
    rng = random.Random(7)
    for seed in range(300):
        value = generated(20, seed=seed) + "407"
        token = rng.choice(tokens(seed))
        lines = [rng.choice(PASSWORD_PLACES + KEY_PLACES).replace("@", value), token, *rng.sample(CLEAN, 2)]
        rng.shuffle(lines)
        result = redact("\n".join(lines))
        assert value[4:16] not in result
        assert token[-12:] not in result


def test_redacting_twice_changes_nothing():
    rng = random.Random(11)
    pieces = [
        *"=:\"'\\ \n@&;,.-/$([]<>是",
        "password",
        "token",
        "api_key",
        "://",
        "--",
        "curl -u ",
        "mysql -p",
    ]
    pieces += ["Bearer ", "Cookie: ", "密码", MARKER, "abc", "x9y8z7", generated(20), *tokens(1)[::8]]
    for _ in range(5000):
        once = redact("".join(rng.choices(pieces, k=rng.randint(1, 14))))
        assert redact(once) == once


def test_clean_text_compiles_no_pattern():
    program = (
        "from lessonbook.text.redact import redact\n"
        "import re; re.compile = re._compile = None\n"
        "print(redact('Run the task-list tests; the token and key: value pass at https://example.test/a_b'))"
    )
    scripts = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", program], cwd=scripts, capture_output=True, text=True)
    assert done.stdout.startswith("Run the task-list"), done.stderr
