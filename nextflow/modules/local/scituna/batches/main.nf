process SCITUNA_BATCHES {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container 'localhost/scituna-bridge:0.1.0'

    input:
    tuple val(meta), path(source, stageAs: 'input/*')
    val batch_col

    output:
    tuple val(meta), path("*.json"), emit: json
    tuple val("${task.process}"), val('scituna-bridge'), eval("scituna-bridge --version | cut -d' ' -f2"), topic: versions, emit: versions_scituna

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: "${meta.id}"
    """
    python3 - ${quoted(source)} \\
        --batch-key=${quoted(batch_col)} \\
        ${args} \\
        ${args2} \\
        >./${quoted(prefix)}.json <<'END'
    import argparse
    import json
    import sys

    from scituna_bridge import ScitunaError
    from scituna_bridge._data.batches import label_batches
    from scituna_bridge.cli.inputs import add_inputs, batch_key_from, read_inputs

    parser = argparse.ArgumentParser()
    add_inputs(parser)
    args, _ = parser.parse_known_args()
    args.names = args.names or [args.inputs[0].stem]
    try:
        batches = label_batches(read_inputs(args.inputs, args).obs, batch_key_from(args))
    except ScitunaError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    print(json.dumps(batches.names))
    END
    """

    stub:
    def prefix = task.ext.prefix ?: "${meta.id}"
    """
    echo ${quoted(groovy.json.JsonOutput.toJson([meta.id]))} >./${quoted(prefix)}.json
    """
}

// One shell word, whatever the text holds.
def quoted(text) {
    return "'" + text.toString().replace("'", "'\\''") + "'"
}
