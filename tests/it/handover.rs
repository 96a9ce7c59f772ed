use crate::support::*;

fn export_with_markup(sim: &Sim) -> Export {
    let export = Export::new(sim, "export");
    export.model(
        "/// ![x](https://a.example/i.png) <img src=x> www.a.example | `b`\ntable '[x](javascript:alert(1))'\n\tmeasure '</script>' =\n\t\t\t\"```\n\t\t\t# <b>\"\n\
         expression Password = \"hunter2-Xk29fj\" meta [IsParameterQuery = true]",
    );
    export
}

#[test]
fn markdown_holds_no_markup_of_the_estates_and_no_secret() {
    let sim = Sim::start();
    let export = export_with_markup(&sim);
    let text = cli(&sim, &["document", export.path(), "--format", "markdown", "--file-name", "-"]).ok();
    has(&text, &["&#91;x&#93;(javascript:alert(1))", "&#60;/script>", "````\n\"```\n# <b>\"\n````", "\"***\""]);
    for markup in ["](", "<img", "</script", "https://", "www.", "hunter2", sim.home().to_str().unwrap()] {
        assert!(!text.contains(markup), "{markup} is in:\n{text}");
    }
}

#[test]
fn html_holds_the_estate_only_as_data() {
    let sim = Sim::start();
    let export = export_with_markup(&sim);
    let page = cli(&sim, &["document", export.path(), "--file-name", "-"]).ok();
    assert_eq!(page.matches("</script>").count(), 2);
    has(&page, &["default-src 'none'", "\\u003c/script>"]);
    assert!(!page.contains("hunter2") && !page.contains("<img"));
}

#[test]
fn a_client_writes_only_new_files_in_the_export_folder() {
    let (sim, mut client) = start_with(&[("EXPORT_DIR", "~/out")]);
    let mut write = |name: &str| client.call("fabric_document", json!({"workspace": "Sales", "file_name": name}));
    write("sales.md").json();
    has(&std::fs::read_to_string(sim.home().join("out/sales.md")).unwrap(), &["# Sales", "SUM(Orders[Amount])"]);
    write("sales.md").fails(&["never overwrites"]);
    write("../sales.html").fails(&["plain file name"]);
    has(&write("run.bat").text(), &["run.bat.html"]);
}
