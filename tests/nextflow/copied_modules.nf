// Another pipeline, which has only copies of two modules' folders.
include { SCITUNA_CONVERT } from './convert'
include { SCITUNA_EMBED   } from './embed'

workflow {
    sample = [[id: 'it\'s "$HOME" $(touch ran)'], file('input.h5ad')]
    SCITUNA_EMBED(sample, 'donor\'s $id')
    SCITUNA_CONVERT(sample, 'zarr')
    SCITUNA_EMBED.out.h5ad
        .mix(SCITUNA_CONVERT.out.converted)
        .map { _meta, file -> file }
        .mix(SCITUNA_EMBED.out.obsm)
        .subscribe { file -> file.copyTo("${params.outdir}/${file.name}") }
}
