"""Lessons in languages that we cannot read give no wrong result."""

import pytest

from lessonbook.events import TURN, Event
from lessonbook.store import events, index
from lessonbook.text import stance

REVERSALS = [
    ("Den Cache vor dem Release leeren", "Den Cache nicht vor dem Release leeren"),
    ("Docker Volumes löschen", "Keine Docker Volumes löschen"),
    ("Rode as migrações no servidor de teste", "Não rode as migrações no servidor de teste"),
    ("Usa mocks en las pruebas de envío", "No uses mocks en las pruebas de envío"),
    ("Vider le cache avant la livraison", "Ne pas vider le cache avant la livraison"),
    ("Очищай кэш перед релизом", "Не очищай кэш перед релизом"),
    ("リリースの前にキャッシュを消す", "リリースの前にキャッシュを消さない"),
]


@pytest.fixture
def log(cli):
    return lambda summary, *more: cli("log-learning", "-s", summary, *more, "--format", "json").json


@pytest.mark.parametrize(("old", "new"), REVERSALS)
def test_a_reversal_is_a_conflict_and_is_not_merged(log, old, new):
    first, second = log(old, "-p", "team:habit"), log(new, "-p", "team:habit")
    assert not second["merged"] and second["conflicts"] == [first["id"]]


def test_a_negation_alone_shows_that_a_terse_line_is_not_english():
    assert stance.compare("Deploy am Freitag", "Kein Deploy am Freitag") == stance.CONFLICT
    assert stance.compare("Use the serif font", "Use the sans serif font") != stance.CONFLICT


def test_a_language_with_no_listed_words_is_not_merged_either(log):
    log("Poista vanhat varmuuskopiot palvelimelta", "-p", "team:habit")
    assert not log("Ethän poista vanhat varmuuskopiot palvelimelta", "-p", "team:habit")["merged"]


def test_the_same_words_are_still_merged(log):
    log(REVERSALS[0][0])
    assert log(f"{REVERSALS[0][0]}.")["merged"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Rode os testes na máquina de build", "Rode os testes no servidor de build"),
        ("Nunca apague os registros de auditoria", "Não apague os registros de auditoria"),
        ("Sign the release tag", "Don't forget to sign the release tag"),
        ("给发布标签签名", "别忘了给发布标签签名"),
        (
            "Firma la etiqueta en cada versión estable",
            "No olvides firmar la etiqueta en cada versión estable",
        ),
        (
            "Подписывай тег перед каждым выпуском пакета",
            "Не забывай подписывать тег перед каждым выпуском пакета",
        ),
        ("There is no `kit logs`; read build logs with `kit api`", "Delete build logs with `kit api`"),
    ],
)
def test_lessons_that_agree_or_concern_other_tasks_do_not_conflict(old, new):
    assert stance.compare(old, new) != stance.CONFLICT


@pytest.mark.parametrize(
    ("lesson", "related", "unrelated"),
    [
        (
            "Die Preise werden immer in Cent gespeichert, damit es keine Rundungsfehler gibt",
            "Warum gibt es Rundungsfehler, wenn die Preise gespeichert werden?",
            "Es gibt immer noch keine Bilder, damit die Seite schöner wird",
        ),
        (
            "Antes de publicar o pacote, sempre atualize a versão no manifesto",
            "Pode publicar o pacote com a nova versão?",
            "Antes de tudo, sempre mostre a lista de arquivos para mim",
        ),
        (
            "Перед релизом всегда нужно очищать кэш шаблонов, чтобы не было старых страниц",
            "Нужно очищать кэш шаблонов?",
            "Нужно, чтобы перед кнопкой всегда не было отступа",
        ),
        (
            "Завжди запускай міграції перед тестами, інакше база буде порожня",
            "Запускай міграції",
            "Зміни колір кнопки, інакше її не буде видно",
        ),
        (
            "스키마를 변경한 후에는 클라이언트를 다시 생성해야 합니다",
            "스키마 변경하고 클라이언트 생성",
            "버튼 색상을 바꿔야 합니다",
        ),
        (
            "يجب دائما تشغيل الترحيل قبل الاختبارات",
            "تشغيل الترحيل ثم الاختبارات",
            "يجب دائما عرض الشعار قبل العنوان",
        ),
    ],
)
def test_filler_words_recall_nothing(cli, log, lesson, related, unrelated):
    id = log(lesson)["id"]
    assert id in cli("recall", related).out and cli("recall", unrelated).out == ""


@pytest.mark.parametrize(
    ("lesson", "query"),
    [
        ("Очищай кэш шаблонов", "шаблоны"),
        ("Die Migrationen zuerst ausführen", "Migration"),
        ("Die Migration zuerst ausführen", "Migrationen"),
        ("Revisa la configuración del servidor", "configuraciones"),
    ],
)
def test_search_finds_another_form_of_a_long_word(cli, log, lesson, query):
    id = log(lesson)["id"]
    assert [hit["id"] for hit in cli("search", query, "--format", "json").json] == [id]


def test_a_word_that_the_user_says_all_the_time_recalls_nothing(cli, log, store):
    id = log("Restart the zephyr daemon after rotating its certificate")["id"]
    assert id in cli("recall", "make the zephyr logo bigger").out
    events.add(store, [Event(TURN, f"k{n}", text=f"zephyr: task number {n}", at=1.0) for n in range(60)])
    index.count_prompts(store)
    assert cli("recall", "make the zephyr logo bigger").out == ""
    assert id in cli("recall", "rotate the zephyr certificate").out
