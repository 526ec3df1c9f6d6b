fn main() {
    // `include_dir!` does not tell cargo which files it embeds.
    println!("cargo::rerun-if-changed=workflows");
    println!("cargo::rerun-if-changed=prompts");
}
