import pytest
from jaxmorph.configs.restyle_id import get_config

from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes
from jaxmorph.nn.variables import initialize
from jaxmorph.weights.folder import Model, save_model


@pytest.fixture(scope="session")
def tiny_generator(tmp_path_factory):
    generator = initialize(Generator(GeneratorSizes((8, 8, 8), latent=8, mapping_layers=1)), seed=0)
    for conv in generator.convs:  # so that each row's random key matters
        conv.noise_strength.set_value(conv.noise_strength[...] + 0.3)
    save_model(
        Model("stylegan2", {"generator": generator}), folder := tmp_path_factory.mktemp("generator")
    )
    return folder


@pytest.fixture
def config(tiny_generator):
    config = get_config("test")
    config.weights.generator, config.image_size = str(tiny_generator), 16
    return config
