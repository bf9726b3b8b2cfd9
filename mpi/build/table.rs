//! Reading `calls.txt`, whose first lines give its form.

pub(crate) struct Call {
    /// Without `MPI_`.
    pub(crate) name: String,
    pub(crate) role: String,
    /// Off unless the filter turns it on.
    pub(crate) trivial: bool,
    /// Whether the MPI calls made during this one are MPI's own.
    pub(crate) closed: bool,
    /// Whether it is handled even inside such a call.
    pub(crate) vital: bool,
    /// Whether it ends the job, which programs also do in the handlers of signals.
    pub(crate) fatal: bool,
    /// Names for the first parameters.
    pub(crate) parameters: Vec<String>,
    /// An expression in which `CALL` stands for the real call, and `LAST` for its last parameter.
    pub(crate) handler: String,
}

pub(crate) fn parse(text: &str) -> Vec<Call> {
    let (mut calls, mut section) = (Vec::new(), Vec::new());
    let mut entries: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match entries.last_mut().zip(line.strip_prefix("   ")) {
            Some((entry, more)) => entry.push_str(more),
            None => entries.push(line.to_owned()),
        }
    }
    for line in &entries {
        if let Some(words) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            section = words.split(' ').map(str::to_owned).collect();
            continue;
        }
        let (head, handler) = line.split_once(" => ").unwrap_or((line, "CALL"));
        let (names, parameters) = head.trim_end_matches(')').split_once('(').unwrap_or((head, ""));
        let forms = names.split_whitespace().flat_map(|name| forms(name, handler));
        calls.extend(forms.map(|(name, handler)| Call {
            name,
            role: section[0].clone(),
            trivial: section.iter().any(|word| word == "trivial"),
            closed: section.iter().any(|word| word == "closed"),
            vital: section.iter().any(|word| word == "vital"),
            fatal: section.iter().any(|word| word == "fatal"),
            parameters: parameters.split_whitespace().map(str::to_owned).collect(),
            handler,
        }));
    }
    calls
}

/// The names and handlers of the calls that an entry stands for.
fn forms(name: &str, handler: &str) -> Vec<(String, String)> {
    let mut forms = vec![(name.to_owned(), "Form::Blocking")];
    if handler.contains("FORM") {
        forms.push((format!("I{}", name.to_lowercase()), "Form::Begun(LAST)"));
        forms.push((format!("{name}_init"), "Form::Prepared(LAST)"));
    }
    forms.into_iter().map(|(name, form)| (name, handler.replace("FORM", form))).collect()
}
