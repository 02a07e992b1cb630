from pairgauge_workers.cli import main

main()
