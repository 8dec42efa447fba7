from playwright.sync_api import expect

TABLE = "Insurance, 2024\n\nname,age,smoker,region,bmi,charges\n" + "".join(
    f"p{at},{20 + at},{['no', 'yes'][at % 3 == 0]},{['east', '<b>north</b>', 'south', 'west'][at % 4]},"
    f"{'?' if at in (3, 4, 9) else 20 + at * 7 % 11},{1000 + at * at}\n"
    for at in range(40)
)


def test_the_data_panel_names_what_is_left_out_and_offers_categories(browser, serve):
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    tab.goto(serve().url)
    tab.wait_for_selector(".unit:visible")
    expect(tab.locator("#reading")).to_be_hidden()
    tab.set_input_files("#file", {"name": "insurance.csv", "mimeType": "text/csv", "buffer": TABLE.encode("utf-16")})
    expect(tab.locator("#notes")).to_contain_text("37 rows. 3 left out", timeout=15_000)
    expect(tab.locator("#target")).to_have_value("charges")
    for words in "above the header: line 1.", "'bmi' is missing or unreadable ('?'): lines 7–8, 13.":
        expect(tab.locator("#reading").get_by_text(words)).to_be_in_viewport()
    names = tab.locator(".unit .name")
    expect(names.filter(has_text="region=")).to_have_count(4)
    expect(names.filter(has_text="region=<b>north</b>")).to_have_count(1)

    for name in "bmi", "region":
        tab.locator("#columns").get_by_label(name).click()
    expect(tab.locator("#notes")).to_contain_text("40 rows.")
    expect(names.filter(has_text="=")).to_have_text(["smoker=no", "smoker=yes"])
    expect(tab.locator("#reading")).not_to_contain_text("'bmi'")
    tab.close()
