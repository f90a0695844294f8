//! The files of `console/site/`, which are part of the program.

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../../console/site/", $name)))),*]
    };
}

const PAGES: &[(&str, &str)] = embedded![
    "actions.js",
    "api.js",
    "blocking.js",
    "chart.js",
    "chooser.js",
    "conflicts.js",
    "create.js",
    "disclosure.js",
    "dom.js",
    "drop.js",
    "errors.js",
    "format.js",
    "forms.css",
    "forms.js",
    "frame.css",
    "frame.js",
    "icon.svg",
    "index.html",
    "job.js",
    "live.js",
    "login.js",
    "main.js",
    "map.js",
    "marks.js",
    "measure.js",
    "notices.js",
    "overview.js",
    "patch.js",
    "pictures.css",
    "places.js",
    "queue.js",
    "rows.js",
    "setup.js",
    "skipped.js",
    "subscription.js",
    "theme.css",
    "trouble.js",
    "verdicts.js",
    "widgets.css",
    "widgets.js"
];

const MEDIA_TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

/// Its media type and its text.
pub fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, text) = PAGES.iter().find(|(name, _)| *name == wanted)?;
    MEDIA_TYPES.iter().find(|(extension, _)| name.ends_with(extension)).map(|(_, media_type)| (*media_type, *text))
}
