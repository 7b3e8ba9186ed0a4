// Another pipeline, which has only copies of two modules' folders.
include { SCITUNA_CONVERT } from './convert'
include { SCITUNA_EMBED   } from './embed'

workflow {
    SCITUNA_EMBED([[id: 'it\'s "$HOME" $(touch ran)'], file('input.h5ad')], 'donor\'s $id')
    SCITUNA_CONVERT(SCITUNA_EMBED.out.h5ad, 'zarr')
    SCITUNA_EMBED.out.obsm.subscribe { file -> file.copyTo("${params.outdir}/${file.name}") }
    SCITUNA_CONVERT.out.converted.subscribe { _meta, file -> file.copyTo("${params.outdir}/embedded.zarr") }
}
