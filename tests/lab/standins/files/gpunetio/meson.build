# Stand-in for GPUNetIO's receive sample: the real one's prerequisites and name, and like it no rule to install.
project('DOCA_SAMPLE', 'c', meson_version: '>= 0.61.2')

find_program('nvcc')
foreach part : ['argp', 'eth', 'flow', 'gpunetio', 'rdma']
    dependency('doca-' + part, version: '@VERSION@')
endforeach
executable('doca_gpunetio_simple_receive', 'sample.c', install: false)
