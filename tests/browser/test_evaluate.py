import json

from playwright.sync_api import expect


def test_an_evaluation_with_uploaded_labels_shows_its_report_and_downloads(tab_on, small):
    names = {"cat": "<img src=x> **cats**", "coffee": "cups", "rocket": "rockets"}
    rows = [f"{path.relative_to(small)};{names[path.parent.name]}" for path in small.glob("*/*")]
    tab = tab_on(small).open()
    page = tab.page
    tab.visit("Evaluate")
    page.get_by_label("Queries", exact=True).fill("17")
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(
            {"name": "labels.csv", "mimeType": "text/csv", "buffer": "\n".join(rows).encode()}
        )
    tab.press("Run")

    expect(page.get_by_role("img", name="mAP, whole ranking")).to_be_visible()
    page.get_by_text("mAP by class").click()
    expect(page.get_by_text(names["cat"], exact=True)).to_be_visible()
    saved = json.loads(tab.download(page.get_by_text("Raw results (JSON)").click))
    assert saved["classes"] == dict.fromkeys(names.values(), 8)
    assert saved["protocol"]["queries"] == 17
    shown = page.get_by_role("table", name="mAP, whole ranking").locator("td").first
    expect(shown).to_contain_text(
        f"{saved['methods']['default']['by_round']['map'][0]['mean']:.3f}"
    )
    expect(page.get_by_text("from labels.csv")).to_be_visible()


def test_a_run_and_the_last_report_outlive_leaving_stopping_and_reloading(tab_on, small):
    tab = tab_on(small).open("evaluate")
    page = tab.page

    def run(seed):
        page.get_by_label("Seed", exact=True).fill(seed)
        tab.press("Run")
        expect(tab.button("Stop")).to_be_visible()

    run("1")
    tab.visit("Library")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    tab.visit("Evaluate")
    expect(page.get_by_text("(seed 1)")).to_be_visible()
    run("2")
    tab.press("Stop")
    expect(tab.button("Stop")).to_have_count(0)
    page.reload()
    expect(page.get_by_text("(seed 1)")).to_be_visible()
