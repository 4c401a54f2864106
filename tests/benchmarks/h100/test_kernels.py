"""The prices of kernels, on a program small enough to price by hand."""

import pytest

from jaxmorph.benchmarks.h100.kernels import kernels_of

CONVOLUTION = 'dim_labels=b01f_o01i->b01f, custom_call_target="__cudnn$convForward"'
PROGRAM = f"""
%halved (x: f32[1000,1000]) -> bf16[500,1000] {{
  %x = f32[1000,1000]{{1,0}} parameter(0)
  %top = f32[500,1000]{{1,0}} slice(%x), slice={{[0:500], [0:1000]}}
  ROOT %rounded = bf16[500,1000]{{1,0}} convert(%top)
}}

%body (state: f32[1000,1000]) -> bf16[500,1000] {{
  %state = f32[1000,1000]{{1,0}} parameter(0)
  ROOT %fused = bf16[500,1000]{{1,0}} fusion(%state), kind=kLoop, calls=%halved
}}

ENTRY %main (a: f32[1000,1000]) -> bf16[8,64,64,32] {{
  %a = f32[1000,1000]{{1,0}} parameter(0)
  %image = bf16[8,64,64,512]{{3,2,1,0}} parameter(1)
  %kernel = bf16[32,3,3,512]{{3,2,1,0}} parameter(2)
  %loop = f32[1000,1000]{{1,0}} while(%a), body=%body, config={{"known_trip_count":{{"n":"5"}}}}
  ROOT %y = bf16[8,64,64,32]{{3,2,1,0}} custom-call(%image, %kernel), {CONVOLUTION}
}}
"""


def test_a_fusion_in_a_loop_pays_on_each_trip_for_the_bytes_that_it_touches():
    fusion, _ = kernels_of(PROGRAM)
    assert (fusion.kind, fusion.launches) == ("elementwise", 5)
    assert fusion.bytes == 2e6 + 1e6
    assert fusion.seconds == pytest.approx(5 * (2.5e-6 + 3e6 / 2.6e12))


def test_a_convolution_to_32_channels_pays_for_64():
    _, convolution = kernels_of(PROGRAM, launches=0.25)
    operations = 2 * (8 * 64 * 64) * (3 * 3 * 512 * 64)
    assert convolution.operations == operations
    assert convolution.seconds == pytest.approx(0.25 * (2.5e-6 + operations / 560e12))
