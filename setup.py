"""Ships kernels/, jobs/ and configs/ inside the installed package. The rest is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

SHIPPED = ["kernels", "jobs", "configs"]
data = [f"hpcmc.{name}" for name in find_namespace_packages(include=[*SHIPPED, *(f"{top}.*" for top in SHIPPED)])]

setup(
    packages=find_packages(include=["hpcmc", "hpcmc.*"]) + data,
    package_dir={"hpcmc": "hpcmc"} | {f"hpcmc.{top}": top for top in SHIPPED},
    package_data={"hpcmc": ["py.typed"], "hpcmc.analysis.report": ["*.html"]} | {name: ["*"] for name in data},
)
