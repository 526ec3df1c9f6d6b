//! Folder trees, as plans draw them.

const BRANCHES: [&str; 6] = ["├─", "└─", "|--", "`--", "+--", "\\--"];

#[derive(Default)]
pub struct DrawnTree<'a> {
    /// The entries that lead to the last one, each with the column of its branch. The top folder has none.
    above: Vec<(Option<usize>, &'a str)>,
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default().trim_matches(['`', '*', ':'])
}

impl<'a> DrawnTree<'a> {
    /// The whole path of this line's entry, if it is one. `before` is the line above.
    pub fn read(
        &mut self,
        line: &'a str,
        before: &'a str,
        has_folder: &dyn Fn(&str) -> bool,
    ) -> Option<String> {
        let is_trunk = |text: &str| text.chars().all(|c| c.is_whitespace() || "│|".contains(c));
        let branch = BRANCHES.iter().filter_map(|branch| line.find(branch)).min();
        let entry = branch.filter(|at| is_trunk(&line[..*at])).map(|at| {
            let name = line[at..].trim_start_matches(['├', '└', '─', '|', '`', '+', '\\', '-']);
            (line[..at].chars().count(), first_word(name).trim_end_matches('/'))
        });
        // The rule under a table's head is no branch.
        let Some((column, name)) = entry.filter(|(_, name)| !name.is_empty() && !name.contains('|')) else {
            if !is_trunk(line) {
                self.above.clear();
            }
            return None;
        };
        if self.above.is_empty() {
            let top = first_word(before).trim_start_matches("./");
            let is_folder = top.contains('/') || before.split_whitespace().count() == 1;
            let top = top.trim_end_matches('/');
            // One name that the repository lacks may be the project's own.
            let counts =
                is_folder && super::words::is_relative(top) && (top.contains('/') || has_folder(top));
            if counts {
                self.above.push((None, top));
            }
        }
        self.above.retain(|(above, _)| *above < Some(column));
        self.above.truncate(64);
        self.above.push((Some(column), name));
        Some(self.above.iter().map(|(_, name)| *name).collect::<Vec<_>>().join("/"))
    }
}
