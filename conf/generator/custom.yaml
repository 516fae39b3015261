# Your own class: generator=custom generator._target_=package.Class +generator.option=value
_target_: ???
