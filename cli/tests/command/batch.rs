//! `convert --batch`.

use std::io::{BufRead, BufReader, Write};
use std::thread;

use serde_json::{Value, json};

use crate::shell::{Shell, finish, run};
use crate::{DOWNGRADE, JOB, OUTCOME, PRODUCTS};

#[test]
fn a_bad_line_gets_its_own_outcome_and_the_batch_goes_on() {
    let deep = JOB.replace("1.50", &"[".repeat(500));
    let lines = [
        ("not json", "invalid_input", "line 1: "),
        ("[1]", "invalid_input", "a job must be a JSON object"),
        (
            &JOB.replace(r#""to":"3.1","#, ""),
            "invalid_input",
            "the job has no `to`",
        ),
        (
            &JOB.replace(r#""3.1""#, "3.1"),
            "invalid_input",
            "`to` is not a string",
        ),
        (
            &JOB.replace(r#""from""#, r#""to""#),
            "invalid_input",
            "duplicate key `to`",
        ),
        (
            &JOB.replace(r#"{"n":1.50}"#, "null"),
            "invalid_input",
            "must be a JSON object",
        ),
        (
            &JOB.replace("1.50", r#"1,"n":2"#),
            "invalid_input",
            "duplicate",
        ),
        (&deep, "invalid_input", "128 levels"),
        (
            &JOB.replace("3.1", "4.0"),
            "unsupported",
            "there is no release",
        ),
    ];
    let input: String = lines.iter().map(|(line, ..)| format!("{line}\n")).collect();
    let run = run("convert --batch", input + JOB);
    let outcomes: Vec<_> = run.out.lines().collect();
    assert_eq!((run.code, &outcomes[lines.len()..]), (0, &[OUTCOME][..]));
    for ((line, kind, cause), outcome) in lines.iter().zip(outcomes) {
        let outcome: Value = serde_json::from_str(outcome).unwrap();
        assert_eq!(outcome["error"]["kind"], *kind);
        assert!(
            outcome["error"]["reason"].as_str().unwrap().contains(cause),
            "{outcome}"
        );
        assert_eq!(outcome["id"] == 7, line.starts_with('{'));
    }
}

#[test]
fn a_line_over_the_limit_is_skipped_whole() {
    let run = run(
        "convert --batch",
        format!(
            "{}\n{JOB}\n",
            JOB.replace("1.50", &format!("\"{}\"", "x".repeat(66 << 20)))
        ),
    );
    assert!(
        run.out
            .starts_with(r#"{"id":7,"error":{"kind":"invalid_input""#)
            && run.out.contains("64 MiB")
    );
    assert_eq!(run.out.lines().skip(1).collect::<Vec<_>>(), [OUTCOME]);
}

#[test]
fn a_batch_answers_each_line_before_the_next_arrives() {
    for jobs in [1, 3] {
        let shell = Shell::new();
        let mut child = shell.spawn(&format!("convert --batch --jobs {jobs}"));
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for _ in 0..4 {
            writeln!(child.stdin.as_ref().unwrap(), "{JOB}\n").unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), OUTCOME);
        }
        assert_eq!(finish(child, b"").code, 0);
    }
}

#[test]
fn threads_change_neither_the_order_nor_the_line_numbers() {
    let line = |id: usize| match id % 100 {
        0 => "not json\n\n".to_owned(),
        size => {
            JOB.replace('7', &id.to_string())
                .replace("1.50", &format!("\"{}\"", "x".repeat(size * size / 4)))
                + "\n"
        }
    };
    let input: String = (0..2000).map(line).collect();
    let alone = run("convert --batch", &input);
    assert_eq!((alone.out.lines().count(), alone.err.as_str()), (2000, ""));
    assert!(alone.out.lines().nth(1900).unwrap().contains("line 1920: "));
    for jobs in [0, 2, 7] {
        assert!(
            run(&format!("convert --batch --jobs {jobs}"), &input) == alone,
            "{jobs}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_a_batch_whose_input_is_still_open() {
    for jobs in [1, 2] {
        let shell = Shell::new();
        let mut child = shell.spawn(&format!("convert --batch --jobs {jobs}"));
        let mut stdin = child.stdin.take().unwrap();
        drop(child.stdout.take());
        // Another test's child may hold the pipe for a moment, between its fork and its exec.
        while child.try_wait().unwrap().is_none() && writeln!(stdin, "{JOB}").is_ok() {
            thread::sleep(std::time::Duration::from_millis(50));
        }
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_job_may_have_its_payload_anywhere_and_its_outcome_holds_the_whole_report() {
    let mut products: Value = serde_json::from_str(PRODUCTS).unwrap();
    products["products"][0]["name"] = json!(5);
    let shell = Shell::new();
    let single = shell.run(
        &format!("{DOWNGRADE} --report report.json"),
        products.to_string(),
    );
    let mut expected = shell.read_json("report.json");
    assert!(
        ["losses", "rewrites", "source_problems"]
            .iter()
            .all(|list| expected[list][0].is_object()),
        "{expected}"
    );
    expected["payload"] = single.json();

    let rest = r#""tool":"get_products","direction":"response","from":"3.2","to":"3.0""#;
    for job in [
        format!(r#"{{"payload": {products} ,{rest}}}"#),
        format!(r#"{{{rest},"payload":{products}}}"#),
    ] {
        assert_eq!(run("convert --batch", &job).json(), expected);
        let column = format!("at column {}", job.len() + 1);
        assert!(run("convert --batch", job + "x").out.contains(&column));
    }
}
