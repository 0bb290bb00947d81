from topicsound.cli.main import launch

launch()
