import json
import random
from pathlib import Path

import pytest

from lessonbook.errors import LessonbookError
from lessonbook.lessons.patterns import Matcher, read
from lessonbook.text import globs

DATA = Path(__file__).resolve().parents[3] / "evals/data"


def fires(pattern, line, *unless):
    return Matcher(pattern, unless).matches(read(line))


def test_the_model_written_commands_are_all_judged_right():
    cases = [json.loads(line) for line in (DATA / "guard_commands.jsonl").read_bytes().splitlines()]
    assert [case for case in cases if fires(case["rule"], case["command"]) != case["matches"]] == []


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("git push --force|-f", "git push -uf origin x", True),
        ("npm|yarn install|i", "yarn i", True),
        ("git push", "git -C push status", False),
        ("git push", "git --no-pager log push", False),
        ("git push", "git stash push", False),
        ("npm install", "npm --silent run install", False),
        ("npm install", "npm --prefix web install", True),
        ("tool deploy", "tool --region eu deploy", True),
        ("tool deploy", "tool --region eu status deploy", False),
        ("git commit -n", "git commit -m -n", False),
        ("git commit -n", "git commit -am'no news'", False),
        ("git commit -n", "git commit -mnote", False),
        ("git commit -n", "git commit -anm note", True),
        ("git commit --no-verify", 'git commit -m "--no-verify"', False),
        ("git push --force", "git push origin -- --force", False),
        ("git push --force", "git push --force=false", False),
        ("git clean -fd", "git clean -f -e -d", False),
        ("rm -rf", "rm -- -rf", False),
        ("rm -rf", "rm build -fr", True),
        ("rm -rf /", "rm -rf /", True),
        ("rm -rf /", "rm -rf /tmp/x", False),
        ("docker compose down -v", "docker compose -f a.yml -p x down -v", True),
        ("docker rm -f", "docker rm -f -v web", True),
        ("docker run --privileged", "docker run -it --privileged x", True),
        ("kubectl delete -n prod", "kubectl delete pod web -n prod", True),
        ("kubectl delete -n prod", "kubectl -n staging delete pod prod", False),
        ("terraform apply -auto-approve", "terraform -chdir=x apply --auto-approve", True),
        ("go test -race", "go test -run X -cover -a -e", False),
        ("find -delete", "find . -name -delete", False),
        ("kill -9", "kill -9 1", True),
        ("helm upgrade --env=prod", "helm upgrade --env prod", True),
        ("sudo pip install", "sudo -H /usr/bin/pip install x", True),
        ("sudo pip install", "pip install x", False),
        ("sudo", "ls | sudo tee x", True),
        ("sudo -i", "sudo grep -i x", False),
        ("bash -c", "bash -lc 'ls'", True),
        ("HUSKY=0 git commit", "export HUSKY=0; git commit", True),
        ("HUSKY=0 git commit", "git commit", False),
        ("./gradlew clean", "../gradlew clean build", True),
        ("pytest", "uv run pytest", False),
        ("rm -rf", "rm --recursive --force a", True),
        ("rm --recursive", "rm -Rf a", True),
        ("git commit --no-verify", "git commit -nm x", True),
        ("git push --no-verify", "git push -n", False),
        ("git branch --delete", "git branch -d x", True),
        ("kubectl delete -n prod", "kubectl delete pod a --namespace=prod", True),
        ("docker compose down -v", "docker compose down --volumes", True),
        ("npm install", "npm i left-pad", True),
        ("npm test", "npm run test", True),
        ("pnpm run lint", "pnpm lint", True),
        ("make deploy", "make build deploy", True),
        ("git push --force", "rtk git push -f", True),
        ("terraform", "mise exec terraform@1 -- terraform plan", True),
        ("terraform apply", "mise exec terraform@1 -c 'cd infra && terraform apply'", True),
        ("git push --force", "git push origin +main", True),
        ("git push --delete", "git push origin :old", True),
        ("git push --delete", "git push origin main:old", False),
        ("terraform apply", "direnv exec . sudo terraform apply", True),
        ("prisma migrate reset", "npx -y prisma migrate reset", True),
        ("terraform destroy", "terraform destroy -help", False),
        ("git push --force", "git push -fn", False),
        ("git push --force", "git push --force -o --help", True),
        ("kubectl delete", "kubectl delete pod a --dry-run=client", False),
        ("kubectl delete", "kubectl delete pod a --dry-run=none", True),
        ("git clean -n", "git clean --dry-run", True),
        ("cargo publish", "cargo +nightly publish", True),
        ("cargo publish", "cargo +1.80 -Z unstable-options publish -p a", True),
        ("cargo publish", "cargo +nightly build", False),
        ("cargo test", "cargo +nightly t", True),
        ("cargo +nightly fmt", "cargo +nightly fmt --all", True),
        ("cargo +nightly fmt", "cargo fmt", False),
        ("cargo publish", "cargo publish -n", False),
        ("cargo publish", "cargo +nightly --color never publish -n", False),
        ("cargo publish", "cargo publish -pnet", True),
        ("cargo publish", "cargo publish --no-verify", True),
        ("./gradlew publish", "./gradlew publish -m", False),
        ("./gradlew publish", "./gradlew publish -Pmode=x -Dmy.name=y", True),
        ("psql", "psql -h db", True),
        ("npm", "npm --version", False),
        ("npm --version", "npm --version", True),
        ("git stash", "git stash list", False),
        ("git stash", "git stash pop", True),
        ("git stash list", "git stash list", True),
        ("git branch -D", "git branch --delete --force x", True),
        ("git branch -D", "git branch -d x", False),
        ("prisma migrate reset", "pnpm prisma migrate reset", True),
        ("prisma migrate reset", "npx prisma@5 migrate reset", True),
        ("prisma", "pnpm prisma migrate reset", False),
        ("terraform destroy", "aws-vault exec prod -- terraform destroy", True),
        ("rails db:drop", "doppler run -p shop -- rails db:drop", True),
        ("rails db:drop", "dotenv -e .env.test -- rails db:drop", True),
        ("cargo publish", "nix develop .#ci -c cargo publish", True),
        ("git commit -m 'a | b'", "git commit -m 'a | b'", True),
    ],
)
def test_a_pattern_matches_what_would_run(pattern, line, expected):
    assert fires(pattern, line) is expected


@pytest.mark.parametrize(
    ("unless", "spared", "caught"),
    [
        ("-tags", "go test -tags=integration ./...", "go test -tags x ./a && go test ./b"),
        ("go test -tags", "go test --tags x", "go test -v"),
        ("-tags integration", "go test -tags=e2e,integration", "go test -tags e2e"),
        ("-c|-list", "go test -list .", "go test -cover"),
        ("CGO_ENABLED=", "env CGO_ENABLED=0 go test", "GOOS=linux go test"),
        ("timeout", "timeout 5 go test", "go test"),
    ],
)
def test_the_right_form_is_spared(unless, spared, caught):
    assert not fires("go test", spared, unless)
    assert fires("go test", caught, unless)


@pytest.mark.parametrize(
    "pattern", ["", "--force", "a && b", "curl | sh", "git push --force|", "a 'b", "X=1"]
)
def test_a_pattern_that_is_no_simple_command_is_refused(pattern):
    with pytest.raises(LessonbookError, match="pattern"):
        Matcher(pattern)


def test_no_line_makes_a_rule_raise():
    rules = [
        Matcher("git commit -n|--no-verify", ["-m x"]),
        Matcher("sudo -u rm -rf /"),
        Matcher("go test -a=b"),
    ]
    pieces = ["git ", "commit ", "sudo ", "rm ", "go ", "bash -c ", "export ", "-m", "--", *"-=' \"$(;\\né1"]
    rng = random.Random(6)
    for _ in range(3000):
        commands = read("".join(rng.choices(pieces, k=rng.randrange(16))))
        assert all(rule.matches(commands) in (True, False) for rule in rules)


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("*.lock", "/p/a/b/yarn.lock", True),
        ("*.lock", "/p/a.lock.md", False),
        ("*.lock", "/elsewhere/a.lock", False),
        ("gen/**", "/p/gen/a/b.ts", True),
        ("gen/**", "/p/src/gen/b.ts", False),
        ("gen/", "/p/src/gen/b.ts", True),
        ("src/*.py", "/p/src/a/b.py", False),
        ("**/m/*.{sql,py}", "/p/a/m/1.sql", True),
        ("./v[0-9]?", "/p/v1a", True),
        ("/etc/**", "/etc/hosts", True),
        ("../shared", "/shared/a", True),
        ("a*a", "/p/a", False),
    ],
)
def test_a_glob_is_anchored_at_the_workspace(glob, path, expected):
    assert globs.matches_anchored(glob, path, "/p") is expected
