//! Telling a path from a word that looks like one.

const EXTENSIONS: &str = "\
    astro bat c cc cfg cjs clj cmake conf cpp cs cshtml csproj css csv dart erb erl ex exs fs go gradle graphql \
    h hpp hs htm html ini ipynb java js json jsonc jsonl jsx kdl kt kts less lock lua md mdx mjs ml mts nix php \
    prisma properties proto ps1 py pyi razor rb rs rst sass scala scss sh sln sql svelte svg swift tf toml ts tsx \
    txt vue xaml xml yaml yml zig";
/// Files with no extension. By themselves they are also plain nouns.
const NAMES: &str = "\
    Dockerfile Containerfile Makefile Justfile Gemfile Rakefile Procfile Jenkinsfile Vagrantfile Caddyfile \
    CODEOWNERS .gitignore .dockerignore .editorconfig";
/// Products whose names look like files.
const PRODUCTS: &str = "\
    node next nuxt vue react express three chart d3 nest angular ember alpine socket moment day llama";
/// Objects whose members look like files, and the names of examples.
const NO_FILE_STEMS: &str = "res req resp response request self this foo bar baz";
/// Endings that are also the usual names of methods, as in `Generator.sql`.
const METHODS: &str = "sql json html xml yaml csv lock go";
const DOMAINS: &str = "com org net io dev ai app co edu gov rs sh me info cn de uk local internal";
const SHELLS: &str = "sh bash zsh shell console text txt";

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

pub fn in_prose(line: &str) -> impl Iterator<Item = &str> {
    let separates = |c: char| c.is_whitespace() || "`\"',;|=“”‘’—–，。：、（）".contains(c);
    line.split(separates)
        .filter(|word| word.contains(['.', '/']))
        .flat_map(|word| word.split("]("))
        .filter_map(as_path)
}

/// A sample's strings and imports are its own affair. Only a command's paths count, and a comment that names
/// the sample's file.
pub fn in_code<'a>(line: &'a str, language: &str, is_first: bool) -> impl Iterator<Item = &'a str> {
    let is_title = is_first && ["//", "#", "--", "/*", "<!--"].iter().any(|mark| line.starts_with(mark));
    let is_command = (language.is_empty() || is_among(SHELLS, language)) && !line.contains(['(', '{']);
    let words = line.split_whitespace().filter(move |_| is_title || is_command);
    words.filter_map(as_path).filter(|path| path.contains('/'))
}

/// Whether it could be a path inside the repository.
pub fn is_relative(path: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || "/._-+@[]()$".contains(c);
    let balanced = |open, close| path.matches(open).count() == path.matches(close).count();
    path.contains(char::is_alphanumeric)
        && path.chars().all(allowed)
        && balanced('(', ')')
        && balanced('[', ']')
        && !path.starts_with(['/', '@', '$', '-'])
        && !["..", "//", "path/to/"].iter().any(|part| path.contains(part))
}

fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, extension)| !stem.is_empty() && is_among(EXTENSIONS, extension))
}

pub fn is_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    is_relative(path) && (has_extension(name) || is_among(NAMES, name) || name.starts_with("Dockerfile."))
}

fn as_path(word: &str) -> Option<&str> {
    let word = word.trim_start_matches(['(', '[']).trim_end_matches([')', ']', '.', ':', '!', '?']);
    let word =
        word.strip_prefix("**").filter(|rest| !rest.starts_with('/')).unwrap_or(word).trim_end_matches('*');
    if word.contains("://") || word.len() > 300 {
        return None;
    }
    // `api.py:12-30`, `api.py#L12`, `api.py::handler`
    let path = word.split([':', '#']).next()?.trim_end_matches(['*', '.']);
    let path = Some(path.strip_prefix("./").unwrap_or(path)).filter(|path| is_relative(path))?;
    let Some((first, _)) = path.split_once('/') else { return is_bare_file(path).then_some(path) };
    // `example.com/a.html` is an address. `Node.js/Deno` and `a.ts/b.ts` are alternatives.
    let is_host = first
        .rsplit_once('.')
        .is_some_and(|(name, domain)| !name.is_empty() && DOMAINS.split(' ').any(|known| known == domain));
    let is_choice = path.rsplit('/').skip(1).any(|folder| has_extension(folder) || is_suffix(folder));
    let is_folder = path.ends_with('/') && path.matches('/').count() > 1 && !word.contains('*');
    (!is_host && !is_choice && (is_folder || is_file(path))).then_some(path)
}

fn is_bare_file(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let is_product = matches!(extension, "js" | "cpp") && is_among(PRODUCTS, stem);
    let owner = stem.rsplit('.').next().unwrap_or(stem);
    let is_a_class = owner.starts_with(char::is_uppercase) && owner.contains(char::is_lowercase);
    let is_a_method = is_a_class && is_among(METHODS, extension);
    has_extension(name)
        && stem.len() > 1
        && !is_product
        && !is_a_method
        && !is_among(NO_FILE_STEMS, stem)
        && !is_suffix(name)
}

/// `.test.ts`, `_test.go` and `.js` say how names end.
fn is_suffix(name: &str) -> bool {
    const KINDS: &str = "test tests spec d e2e stories min module config pb pb2 gen generated";
    let mut parts = name.trim_start_matches(['.', '_']).split(['.', '_']);
    let is_ending = |first| is_among(KINDS, first) || is_among(EXTENSIONS, first);
    name.starts_with(['.', '_'])
        && !name.starts_with("_config.")
        && name != ".config"
        && parts.next().is_some_and(is_ending)
}

#[test]
fn a_method_of_a_class_is_no_path() {
    let line = "`Generator.sql` and exp.Column.sql, schema.sql, db/Seed.sql, Button.css and README.md";
    assert_eq!(in_prose(line).collect::<Vec<_>>(), ["schema.sql", "db/Seed.sql", "Button.css", "README.md"]);
}
