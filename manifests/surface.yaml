# What gatewright promises its users: the API for other packages' kinds, the kinds and the commands.
# Each linked test runs with Python and git alone, so that `./dev ci` passes on any machine.
version: 1
registries:
  kind: {table: "pipeline/gatewright/kinds/__init__.py::BUILT_IN"}
  command: {table: "pipeline/gatewright/cli/__init__.py::COMMANDS"}
items:
  command.accept: {class: release-tested, tests: [tests/core/test_cli.py::test_inventory_and_accept]}
  command.cache: {class: release-tested, tests: [tests/core/test_cache.py::test_the_cache_keeps_to_its_cap_and_can_be_cleared]}
  command.compare: {class: release-tested, tests: [tests/measure/test_compare.py::test_the_terminal_view]}
  command.digest: {class: release-tested, tests: [tests/measure/test_cohort.py::test_the_lock_file_names_its_key]}
  command.graph: {class: release-tested, tests: [tests/core/test_cli.py::test_graph]}
  command.import: {class: release-tested, tests: [tests/measure/test_import.py::test_a_rejected_token_is_reported_and_never_shown]}
  command.init: {class: release-tested, tests: [tests/core/test_init.py::test_init_overwrites_nothing_and_can_be_repeated]}
  command.inventory: {class: release-tested, tests: [tests/core/test_cli.py::test_inventory_and_accept]}
  command.report: {class: release-tested, tests: [tests/reports/test_pull_request.py::test_rewriting_the_readme_makes_no_task_stale]}
  command.run: {class: release-tested, tests: [tests/core/test_doit.py::test_running_from_a_folder_below]}
  command.schema: {class: release-tested, tests: [tests/core/test_cli.py::test_schema_and_usage_errors]}
  command.verify: {class: release-tested, tests: [tests/remote/test_shards.py::test_three_shards_with_a_failure_give_the_verdict_of_one_machine]}
  command.workflow: {class: release-tested, tests: [tests/reports/test_workflow.py::test_each_job_gets_only_what_it_needs]}
  gatewright.api.Context.args: {class: release-tested, tests: [tests/surface/test_api.py::test_arguments_are_passed_on]}
  gatewright.api.Context.base: {class: release-tested, tests: [tests/surface/test_api.py::test_the_base_is_the_one_that_was_asked_for]}
  gatewright.api.Context.dir: {class: release-tested, tests: [tests/surface/test_api.py::test_paths_are_relative_to_the_tasks_folder]}
  gatewright.api.Context.document: {class: release-tested, tests: [tests/surface/test_api.py::test_files_are_read_or_refused]}
  gatewright.api.Context.files: {class: release-tested, tests: [tests/surface/test_api.py::test_paths_are_relative_to_the_tasks_folder]}
  gatewright.api.Context.matcher: {class: release-tested, tests: [tests/surface/test_api.py::test_paths_are_relative_to_the_tasks_folder]}
  gatewright.api.Context.merge_base: {class: release-tested, tests: [tests/surface/test_api.py::test_the_merge_base_is_where_the_branch_began]}
  gatewright.api.Context.out: {class: release-tested, tests: [tests/surface/test_api.py::test_paths_are_relative_to_the_tasks_folder]}
  gatewright.api.Context.path: {class: release-tested, tests: [tests/surface/test_api.py::test_paths_are_relative_to_the_tasks_folder, tests/surface/test_api.py::test_files_are_read_or_refused]}
  gatewright.api.Context.progress: {class: release-tested, tests: [tests/surface/test_api.py::test_progress_goes_to_whoever_listens]}
  gatewright.api.Context.read_bytes: {class: release-tested, tests: [tests/surface/test_api.py::test_files_are_read_or_refused]}
  gatewright.api.Context.read_text: {class: release-tested, tests: [tests/surface/test_api.py::test_files_are_read_or_refused]}
  gatewright.api.Context.run: {class: release-tested, tests: [tests/surface/test_api.py::test_commands_run_in_the_tasks_folder_and_environment]}
  gatewright.api.Context.scratch: {class: release-tested, tests: [tests/surface/test_api.py::test_commands_run_in_the_tasks_folder_and_environment]}
  gatewright.api.Context.show: {class: release-tested, tests: [tests/surface/test_api.py::test_paths_are_relative_to_the_tasks_folder]}
  gatewright.api.Context.spawn: {class: release-tested, tests: [tests/surface/test_api.py::test_commands_run_in_the_tasks_folder_and_environment]}
  gatewright.api.Context.where: {class: release-tested, tests: [tests/surface/test_api.py::test_a_setting_has_a_place]}
  gatewright.api.Finding.from_json: {class: release-tested, tests: [tests/surface/test_api.py::test_a_finding_survives_json]}
  gatewright.api.Finding.to_json: {class: release-tested, tests: [tests/surface/test_api.py::test_a_finding_survives_json]}
  gatewright.api.listed: {class: release-tested, tests: [tests/surface/test_api.py::test_a_setting_may_be_one_text_or_several]}
  kind.catalog: {class: release-tested, tests: [tests/evidence/test_catalog.py::test_only_the_exact_path_lists_a_file]}
  kind.conformance: {class: release-tested, tests: [tests/evidence/test_conformance.py::test_the_matrix_decides]}
  kind.corpus: {class: release-tested, tests: [tests/corpus/test_doit.py::test_a_run_a_replay_an_accept_and_a_reuse_through_doit]}
  kind.coverage: {class: release-tested, tests: [tests/evidence/test_coverage.py::test_it_fails_closed]}
  kind.crash: {class: release-tested, tests: [tests/trials/test_crash.py::test_a_plain_overwrite_is_caught_by_the_first_kill]}
  kind.features: {class: release-tested, tests: [tests/evidence/test_features.py::test_a_variable_must_be_absent_not_merely_off]}
  kind.hostile: {class: release-tested, tests: [tests/trials/test_hostile.py::test_a_traceback_is_grouped_located_shrunk_and_replayed]}
  kind.layers: {class: release-tested, tests: [tests/evidence/test_layers.py::test_edges_go_strictly_down]}
  kind.measure: {class: release-tested, tests: [tests/measure/test_sampling.py::test_a_campaign_warms_up_interleaves_and_appends]}
  kind.mutation: {class: release-tested, tests: [tests/trials/test_mutation.py::test_a_check_that_is_exercised_but_not_isolated_survives]}
  kind.stress: {class: release-tested, tests: [tests/trials/test_stress.py::test_failures_are_grouped_replayed_and_kept_as_regressions]}
  kind.surface: {class: release-tested, tests: [tests/surface/test_ledger.py::test_each_fault_in_an_entry_fails]}
