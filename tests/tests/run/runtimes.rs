//! Build tools and language runtimes.

use crate::Project;

#[test]
#[ignore = "needs perf"]
fn cargo_builds_apart_with_the_users_flags_and_only_the_program_is_recorded() {
    let project = Project::new();
    project.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2024'\n[profile.release]\nstrip = true\n",
    );
    project
        .write(".cargo/config.toml", "build.rustflags = ['--cfg=mine', '--check-cfg=cfg(mine)']\n");
    project.write(
        "src/main.rs",
        r#"fn main() {
            let line = "word ".repeat(20000);
            for _ in 0..200_000 {
                std::hint::black_box(line.clone());
            }
            println!("{} {:?}", cfg!(mine), std::env::args().nth(1));
        }
        #[test]
        fn fails() { panic!() }
        "#,
    );
    let run = |line: &str, status| {
        let mut command = project.command(line);
        command.env_remove("RUSTFLAGS").env_remove("CARGO_TARGET_DIR");
        project.check(command.output().unwrap(), status)
    };
    let (output, summary) = run("run cargo run --release -- --profile", 0);
    assert_eq!(output, "true Some(\"--profile\")\n");
    assert!(summary.contains("main.rs:4") && summary.contains("clones a String"), "{summary}");
    assert!(!summary.contains("inline (") && !summary.contains("not optimised"), "{summary}");
    assert!(project.profile().contains("#: remark") && !project.profile().contains("rustc_driver"));
    assert!(!project.path("target/release").exists());
    assert!(!run("run cargo run --release", 0).1.contains("Compiling"));

    let (output, summary) = run("run cargo test", 101);
    assert!(output.contains("1 failed") && summary.contains("not optimised"), "{summary}");

    project.write("tests/later.rs", "#[test] fn passes() {}");
    assert!(!run("run cargo test", 101).0.contains("passes"));
    assert!(run("run cargo test --no-fail-fast", 101).0.contains("passes ... ok"));

    project.write("src/main.rs", "fn main() { missing() }");
    assert!(run("run cargo run --release", 101).1.contains("cannot find function"));
}

#[test]
#[ignore = "needs a JDK"]
fn java() {
    let project = Project::new();
    project.write(
        "App.java",
        "class App {
            static long mix(long x) { for (int i = 0; i < 100000; i++) x = x * 31 + (x >> 7); return x; }
            public static void main(String[] a) {
                long x = 1;
                for (int i = 0; i < 20000; i++) x += mix(x);
                System.out.println(a[0]);
                System.exit(x == 0 ? 0 : 4);
            }
        }",
    );
    let (output, _) = project.check(project.command("run java App.java word").output().unwrap(), 4);
    assert_eq!(output, "word\n");
    assert_eq!(project.hottest("--sort Samples"), "App.mix(long)");
    assert!(project.profile().contains("#: remark"));
}

#[test]
#[ignore = "needs node"]
fn node() {
    let project = Project::new();
    project.write(
        "app.js",
        "function mix(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + (x >> 7)) | 0; return x; }
         let x = 1;
         for (let i = 0; i < 3000; i++) x += mix(x);
         console.log(process.argv[2]);",
    );
    assert_eq!(project.run("run node app.js word").0, "word\n");
    assert_eq!(project.hottest(""), "mix");
}

#[test]
#[ignore = "needs go and perf"]
fn go() {
    let project = Project::new();
    project.write("go.mod", "module app\n");
    project.write(
        "main.go",
        "package main
         import \"os\"
         func mix(x int) int { for i := 0; i < 100000; i++ { x = x*31 + x>>7 }; return x }
         func work() (x int) { for i := 0; i < 5000; i++ { x += mix(x + i) }; return }
         func main() { if work() != 0 { os.Stdout.WriteString(os.Args[1]) } }",
    );
    project.write(
        "main_test.go",
        "package main\nimport \"testing\"\nfunc TestWork(t *testing.T) { work(); t.Fail() }",
    );
    // Go's cache would otherwise start empty in the project's own.
    let cache =
        inlinegrind_tests::stdout_of(std::process::Command::new("go").args(["env", "GOCACHE"]));
    let run = |line, status| {
        project.check(project.command(line).env("GOCACHE", cache.trim()).output().unwrap(), status)
    };

    assert_eq!(run("run go run . word", 0).0, "word");
    assert_eq!(project.hottest(""), "main.mix");
    assert!(project.profile().contains("#: remark"));
    assert!(run("run go test", 1).0.contains("FAIL"));
    assert_eq!(project.hottest(""), "app.mix");
}
